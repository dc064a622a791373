package record

import (
	"encoding/binary"
	"hash/crc32"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/wire"
)

var (
	mapFields = Fields(wire.NodeLabels, wire.NodeAnnotations, wire.NodeAllocatable, wire.NodeConditions,
		wire.NodeCapacity, wire.NodeConditionReasons, wire.NodeConditionTimes)
	listFields = Fields(wire.NodeTaints, wire.NodeDeclaredFeatures, wire.NodeFinalizers,
		wire.NodeAddresses, wire.NodePodCIDRs, wire.NodeOwners)
)

// text is an encoding. Unlike package wire, this file also reads strings, so that the
// values that it returns share the memory of a fact.
type text interface{ string | []byte }

// field is one occurrence of a field. The zero field stands for a malformed one.
type field[T text] struct {
	number       protowire.Number
	raw, content T
	varint       uint64
}

// cut returns the first field of msg. It knows the two wire types that a Node uses.
func cut[T text](msg T) (f field[T]) {
	tag, tagSize := uvarint(msg)
	value, valueSize := uvarint(msg[tagSize:])
	number, kind := protowire.DecodeTag(tag)
	start := tagSize + valueSize
	switch {
	case tagSize == 0 || valueSize == 0:
	case kind == protowire.VarintType:
		f = field[T]{number: number, raw: msg[:start], varint: value}
	case kind == protowire.BytesType && value <= uint64(len(msg)-start):
		end := start + int(value)
		f = field[T]{number: number, raw: msg[:end], content: msg[start:end]}
	}
	return f
}

// cutPiece returns the first fact of a Node. A list is one fact, as its order matters.
func cutPiece[T text](node T) field[T] {
	piece := cut(node)
	for listFields.Has(piece.number) {
		next := cut(node[len(piece.raw):])
		if next.number != piece.number {
			break
		}
		piece.raw = node[:len(piece.raw)+len(next.raw)]
	}
	return piece
}

// keyOf returns the key of a map's entry, or the zero field if it has none.
func keyOf[T text](entry field[T]) field[T] {
	if key := cut(entry.content); key.number == wire.MapKey {
		return key
	}
	return field[T]{}
}

// fields yields the fields of msg, up to the first malformed one.
func fields(msg string) iter.Seq[field[string]] {
	return func(yield func(field[string]) bool) {
		for f := cut(msg); f.raw != "" && yield(f); f = cut(msg) {
			msg = msg[len(f.raw):]
		}
	}
}

// uvarint returns a size of zero if there is no whole number to read.
func uvarint[T text](s T) (value uint64, size int) {
	for i := 0; i < len(s) && i < binary.MaxVarintLen64; i++ {
		value |= uint64(s[i]&0x7f) << (7 * i)
		if s[i] < 0x80 {
			return value, i + 1
		}
	}
	return 0, 0
}

// Checksum returns an encoded nodemetadatav1.Node's part of Snapshot.unchanged_checksum.
// Neither the name nor the order of fields and map entries matters to it. The resource
// version counts only with everyVersion.
func Checksum(node []byte, everyVersion bool) uint64 {
	castagnoli := crc32.MakeTable(crc32.Castagnoli) // Made once, and shared.
	var sum uint64
	for piece := cutPiece(node); len(piece.raw) > 0; piece = cutPiece(node) {
		if piece.number != wire.NodeName && (everyVersion || piece.number != wire.NodeResourceVersion) {
			sum += mix(uint64(crc32.Checksum(piece.raw, castagnoli)))
		}
		node = node[len(piece.raw):]
	}
	return mix(sum)
}

// mix keeps a sum from missing that two labels, or two Nodes, have swapped values.
func mix(x uint64) uint64 {
	x = (x + 1) * 0x9E3779B97F4A7C15
	return x ^ x>>32
}
