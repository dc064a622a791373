package record

import "strings"

const ownDomain = "nodewell.io"

// AnnotationSet is a set of annotation keys. The zero set is empty.
type AnnotationSet struct {
	all, nodewell  bool
	keys, prefixes map[string]bool
}

// Annotations returns the set of these patterns, each a key, "PREFIX/*" or "*".
func Annotations(patterns ...string) AnnotationSet {
	s := AnnotationSet{keys: map[string]bool{}, prefixes: map[string]bool{}}
	for _, pattern := range patterns {
		prefix, wildcard := strings.CutSuffix(pattern, "/*")
		switch {
		case pattern == "*":
			s.all = true
		case wildcard:
			s.prefixes[prefix] = true
		default:
			s.keys[pattern] = true
		}
	}
	return s
}

// WithNodewell returns the set with every key under nodewell.io and its subdomains,
// which Nodewell's own components rely on.
func (s AnnotationSet) WithNodewell() AnnotationSet {
	s.nodewell = true
	return s
}

// Empty reports whether the set has no key.
func (s AnnotationSet) Empty() bool {
	return !s.all && !s.nodewell && len(s.keys) == 0 && len(s.prefixes) == 0
}

// Has reports whether the set has a key, or every key that a pattern stands for.
func (s AnnotationSet) Has(key string) bool { return has(s, key) }

// HasBytes is Has for a key that is still in an encoded Node. It does not allocate.
func (s AnnotationSet) HasBytes(key []byte) bool { return has(s, key) }

func has[T text](s AnnotationSet, key T) bool {
	if s.all || s.keys[string(key)] {
		return true
	}
	for i := range len(key) {
		if key[i] == '/' {
			return s.prefixes[string(key[:i])] || (s.nodewell && isNodewell(key[:i]))
		}
	}
	return false
}

func isNodewell[T text](prefix T) bool {
	start := len(prefix) - len(ownDomain)
	return start >= 0 && string(prefix[start:]) == ownDomain && (start == 0 || prefix[start-1] == '.')
}
