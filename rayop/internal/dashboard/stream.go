package dashboard

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const (
	maxStream = 16 << 20
	// maxValue is the most of a stream that is ever held.
	maxValue = 1 << 20
)

// stream walks JSON that may be too long to hold.
type stream struct {
	*json.Decoder
	body io.Reader
	read int64
}

func newStream(body io.Reader) *stream {
	s := &stream{body: body}
	s.Decoder = json.NewDecoder(s)
	return s
}

// Read keeps the decoder from buffering far beyond what it has used.
func (s *stream) Read(p []byte) (int, error) {
	room := min(s.InputOffset()+maxValue, maxStream) - s.read
	if room <= 0 {
		return 0, fmt.Errorf("the answer is longer than %d MiB, or has a value longer than %d", maxStream>>20, maxValue>>20)
	}
	n, err := s.body.Read(p[:min(int64(len(p)), room)])
	s.read += int64(n)
	return n, err
}

// object calls visit with each key of an object, or of null. visit must consume the value.
func (s *stream) object(visit func(key string) error) error {
	opening, err := s.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('{') {
		return errors.New("the answer has something else in place of an object")
	}
	return s.members(true, visit)
}

// skip consumes a value one member at a time, so a long list need not fit into maxValue.
func (s *stream) skip() error {
	opening, err := s.Token()
	if _, nested := opening.(json.Delim); !nested {
		return err
	}
	var member json.RawMessage
	return s.members(opening == json.Delim('{'), func(string) error { return s.Decode(&member) })
}

func (s *stream) members(keyed bool, visit func(key string) error) (err error) {
	for err == nil && s.More() {
		var key json.Token
		if keyed {
			key, err = s.Token()
		}
		if name, _ := key.(string); err == nil {
			err = visit(name)
		}
	}
	if err == nil {
		_, err = s.Token()
	}
	return err
}
