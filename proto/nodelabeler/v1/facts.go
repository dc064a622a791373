// Package nodelabelerv1 is the API through which nodelabeler's agents report.
package nodelabelerv1

import (
	"crypto/sha256"

	"google.golang.org/protobuf/proto"
)

// Audience is the audience that an agent's token must have.
const Audience = "nodelabeler.nodewell.io"

// The limits of one [Facts].
const (
	MaxLabels = 512
	MaxBytes  = 256 << 10
)

// Digest returns what stands for the facts in a [ReportRequest].
func (x *Facts) Digest() ([sha256.Size]byte, error) {
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(x)
	return sha256.Sum256(encoded), err
}
