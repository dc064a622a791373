package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

const (
	defaultPageSize, maxPageSize = 500, 5000
	checksumBytes                = 6
)

// pageToken is the last name of a page, after a checksum of that name and of the
// selection. It holds no state of this replica.
func pageToken(view *store.View, last string) string {
	if last == "" {
		return ""
	}
	checksum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", last, view.Selector.String(), view.Names))
	return base64.RawURLEncoding.EncodeToString(append(checksum[:checksumBytes], last...))
}

func pageBounds(req *nodemetadatav1.ListNodesRequest, view *store.View) (after string, size int, err error) {
	if req.GetPageSize() < 0 {
		return "", 0, invalid("page_size", "must not be negative")
	}
	// Bad base64 needs no check of its own: it cannot encode back to itself.
	if decoded, _ := base64.RawURLEncoding.DecodeString(req.GetPageToken()); len(decoded) > checksumBytes {
		after = string(decoded[checksumBytes:])
	}
	if pageToken(view, after) != req.GetPageToken() {
		return "", 0, invalid("page_token", "is not the next_page_token of a list with this label_selector and these names")
	}
	return after, min(int(cmp.Or(req.GetPageSize(), defaultPageSize)), maxPageSize), nil
}
