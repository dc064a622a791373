// Package strip cuts an encoded Kubernetes Node down to an encoded
// nodemetadatav1.Node.
//
// Most of a Node's bytes are images and managed fields, and nearly every update
// changes only a heartbeat. Decoding into corev1.Node would build all that just
// to drop it, and link the core API group besides. This package steps over what
// is not kept and copies the rest, without allocating.
package strip

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/wire"
)

// Field numbers from the .proto files of k8s.io/api and k8s.io/apimachinery.
const (
	nodeMetadata, nodeSpec, nodeStatus = 1, 2, 3

	metaName, metaUID, metaResourceVersion = 1, 5, 6
	metaCreation, metaDeletion             = 8, 9
	metaLabels, metaAnnotations            = 11, 12

	specProviderID, specUnschedulable, specTaints = 3, 4, 5

	statusAllocatable, statusConditions    = 2, 4
	statusFeatures, statusDeclaredFeatures = 13, 14

	conditionType, conditionStatus = 1, 2
	quantityText                   = 1

	// These three messages have the same numbers in our API.
	taintKey, taintValue, taintEffect, taintTimeAdded = 1, 2, 3, 4
	featuresSupplementalGroups                        = 1
	timeSeconds                                       = 1
)

// Node is a stripped Node.
type Node struct {
	Name            string
	ResourceVersion string
	// Encoded is a nodemetadatav1.Node, valid until the Stripper's next call.
	Encoded []byte
}

// Stripper strips one Node at a time, reusing its buffers.
type Stripper struct {
	annotations Allowlist

	r              wire.Reader
	node           Node
	inner          []byte
	conditionTypes [][]byte
}

// New returns a Stripper that keeps the allowed annotations.
func New(annotations Allowlist) *Stripper {
	return &Stripper{annotations: annotations}
}

// Strip reads an encoded corev1.Node.
func (s *Stripper) Strip(encoded []byte) (Node, error) {
	s.r, s.node, s.conditionTypes = wire.Reader{}, Node{Encoded: s.node.Encoded[:0]}, s.conditionTypes[:0]
	s.metadata(s.r.Find(encoded, nodeMetadata).Bytes)
	s.spec(s.r.Find(encoded, nodeSpec).Bytes)
	s.status(s.r.Find(encoded, nodeStatus).Bytes)
	clear(s.conditionTypes) // They point into the caller's buffer.
	if s.r.Err != nil {
		return Node{}, fmt.Errorf("decoding a Node: %w", s.r.Err)
	}
	if s.node.Name == "" {
		return Node{}, errors.New("decoding a Node: it has no name")
	}
	return s.node, nil
}

func (s *Stripper) metadata(msg []byte) {
	for f := range s.r.Fields(msg) {
		switch f.Number {
		case metaName:
			s.node.Name = string(text(f.Bytes))
			s.put(wire.NodeName, text(f.Bytes))
		case metaUID:
			s.put(wire.NodeUID, text(f.Bytes))
		case metaResourceVersion:
			s.node.ResourceVersion = string(f.Bytes)
		case metaCreation:
			s.node.Encoded = s.appendTime(s.node.Encoded, wire.NodeCreateTime, f.Bytes)
		case metaDeletion:
			s.node.Encoded = s.appendTime(s.node.Encoded, wire.NodeDeleteTime, f.Bytes)
		case metaLabels:
			key, value := s.entry(f.Bytes)
			s.putEntry(wire.NodeLabels, key, value)
		case metaAnnotations:
			if key, value := s.entry(f.Bytes); s.annotations.allows(key) {
				s.putEntry(wire.NodeAnnotations, key, value)
			}
		}
	}
}

func (s *Stripper) spec(msg []byte) {
	for f := range s.r.Fields(msg) {
		switch f.Number {
		case specProviderID:
			s.put(wire.NodeProviderID, text(f.Bytes))
		case specUnschedulable:
			if f.Varint != 0 {
				s.node.Encoded = wire.AppendVarint(s.node.Encoded, wire.NodeUnschedulable, 1)
			}
		case specTaints:
			s.taint(f.Bytes)
		}
	}
}

func (s *Stripper) status(msg []byte) {
	for f := range s.r.Fields(msg) {
		switch f.Number {
		case statusAllocatable:
			resource, quantity := s.entry(f.Bytes)
			s.putEntry(wire.NodeAllocatable, resource, s.r.Find(quantity, quantityText).Bytes)
		case statusConditions:
			s.condition(f.Bytes)
		case statusFeatures:
			if s.r.Find(f.Bytes, featuresSupplementalGroups).Varint != 0 {
				s.inner = wire.AppendVarint(s.inner[:0], featuresSupplementalGroups, 1)
				s.put(wire.NodeFeatures, s.inner)
			}
		case statusDeclaredFeatures:
			s.put(wire.NodeDeclaredFeatures, text(f.Bytes))
		}
	}
}

func (s *Stripper) taint(msg []byte) {
	s.inner = s.inner[:0]
	for f := range s.r.Fields(msg) {
		switch f.Number {
		case taintKey, taintValue, taintEffect:
			s.inner = wire.AppendBytes(s.inner, f.Number, text(f.Bytes))
		case taintTimeAdded:
			s.inner = s.appendTime(s.inner, f.Number, f.Bytes)
		}
	}
	s.put(wire.NodeTaints, s.inner)
}

// condition keeps the first of each type, which is the one that Kubernetes reads.
func (s *Stripper) condition(msg []byte) {
	kind := s.r.Find(msg, conditionType).Bytes
	if !slices.ContainsFunc(s.conditionTypes, func(seen []byte) bool { return bytes.Equal(seen, kind) }) {
		s.conditionTypes = append(s.conditionTypes, kind)
		s.putEntry(wire.NodeConditions, kind, s.r.Find(msg, conditionStatus).Bytes)
	}
}

func (s *Stripper) entry(msg []byte) (key, value []byte) {
	for f := range s.r.Fields(msg) {
		switch f.Number {
		case wire.MapKey:
			key = f.Bytes
		case wire.MapValue:
			value = f.Bytes
		}
	}
	return key, value
}

func (s *Stripper) putEntry(number protowire.Number, key, value []byte) {
	s.inner = wire.AppendBytes(s.inner[:0], wire.MapKey, text(key))
	s.inner = wire.AppendBytes(s.inner, wire.MapValue, text(value))
	s.put(number, s.inner)
}

// put leaves out an empty value, which Kubernetes encodes and proto3 does not.
func (s *Stripper) put(number protowire.Number, value []byte) {
	if len(value) > 0 {
		s.node.Encoded = wire.AppendBytes(s.node.Encoded, number, value)
	}
}

// appendTime keeps whole seconds, as Kubernetes does.
func (s *Stripper) appendTime(msg []byte, number protowire.Number, time []byte) []byte {
	if len(time) == 0 {
		return msg
	}
	var buffer [16]byte
	return wire.AppendBytes(msg, number, wire.AppendVarint(buffer[:0], timeSeconds, s.r.Find(time, timeSeconds).Varint))
}

// text repairs invalid UTF-8. Kubernetes stores it, but a proto3 client would
// reject the whole message, with every other Node in it.
func text(b []byte) []byte {
	if utf8.Valid(b) {
		return b
	}
	return bytes.ToValidUTF8(b, []byte("\uFFFD"))
}
