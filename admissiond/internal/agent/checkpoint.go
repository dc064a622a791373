package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/nodewell-io/nodewell/admissiond/internal/ledger"
)

// Checkpoint is a file with the sizes of the counted pods, which nothing else could
// tell a restarted agent about a force-deleted one. A nil Checkpoint keeps nothing.
//
// It is never synced to disk: what takes the machine down takes the pods too.
type Checkpoint struct {
	path  string
	saved []ledger.Record
}

// NewCheckpoint checks that the file can be written.
func NewCheckpoint(path string) (*Checkpoint, error) {
	c := &Checkpoint{path: path}
	return c, os.WriteFile(c.draft(), nil, 0o600)
}

func (c *Checkpoint) draft() string { return c.path + ".new" }

func (c *Checkpoint) load() ([]ledger.Record, error) {
	if c == nil {
		return nil, nil
	}
	data, err := os.ReadFile(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var records []ledger.Record
	if err := json.Unmarshal(data, &records); err != nil {
		return nil, fmt.Errorf("reading %s: %w", c.path, err)
	}
	c.saved = slices.DeleteFunc(records, func(r ledger.Record) bool { return r.Pod == nil })
	return c.saved, nil
}

// save writes only after a change, and tries a failed write again at the next one.
func (c *Checkpoint) save(records []ledger.Record) error {
	if c == nil || slices.Equal(records, c.saved) {
		return nil
	}
	c.saved = records
	data, err := json.Marshal(records)
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.draft(), data, 0o600); err != nil {
		return err
	}
	return os.Rename(c.draft(), c.path)
}
