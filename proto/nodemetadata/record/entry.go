package record

// Entry returns [Fact.Key] and [Fact.Value] of a map's entry. Building a Node calls it for
// each of a hundred labels, so it does not parse a value whose size takes one byte.
func (f Fact) Entry() (key, value string) {
	rest := f.encoded[f.keyEnd:]
	if len(rest) >= 2 && rest[1] < 0x80 && int(rest[1]) == len(rest)-2 {
		return f.Key(), rest[2:]
	}
	return f.Key(), f.Value()
}
