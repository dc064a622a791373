package issuer

import (
	"slices"
	"time"
)

// The keys of the CA's Secret.
const (
	currentCert, currentKey = "ca.crt", "ca.key"
	nextCert, nextKey       = "next.crt", "next.key"
	previousCert            = "previous.crt"
	settledAt               = "settled-at"
)

// authority is the content of the CA's Secret. A new CA goes from next to current
// to previous, and is trusted in all three.
//
// Each step waits for the overlap, counted from when the last one had reached every
// object and not from when it was taken. However long publishing fails, no CA signs
// before peers could have it, and none is dropped while its leaves may be in use.
type authority struct {
	current, next *keyPair
	previous      []byte
	settled       time.Time // Zero until the last step has reached every object.
}

func parseAuthority(data map[string][]byte, now time.Time) authority {
	settled, _ := time.Parse(time.RFC3339Nano, string(data[settledAt]))
	return authority{
		current:  parseKeyPair(data[currentCert], data[currentKey], now),
		next:     parseKeyPair(data[nextCert], data[nextKey], now),
		previous: data[previousCert],
		settled:  settled,
	}
}

// data has a nil value for each key that should be absent.
func (a authority) data() map[string][]byte {
	data := map[string][]byte{
		currentCert: a.current.certPEM, currentKey: a.current.keyPEM,
		nextCert: nil, nextKey: nil, previousCert: a.previous, settledAt: nil,
	}
	if a.next != nil {
		data[nextCert], data[nextKey] = a.next.certPEM, a.next.keyPEM
	}
	if !a.settled.IsZero() {
		data[settledAt] = []byte(a.settled.UTC().Format(time.RFC3339Nano))
	}
	return data
}

// bundle is what peers should trust.
func (a authority) bundle() []byte {
	return slices.Concat(a.current.certPEM, a.data()[nextCert], a.previous)
}

func (a authority) rotating() bool { return a.next != nil || len(a.previous) > 0 }

// advance takes the step that is due, if any.
func (a authority) advance(now time.Time, overlap time.Duration, renew bool) (_ authority, err error) {
	waited := !a.settled.IsZero() && !now.Before(a.settled.Add(overlap))
	switch {
	case a.current == nil && a.next == nil:
		a = authority{}
		a.current, err = newCA(now)
	case a.current == nil:
		a = authority{current: a.next}
	case a.next == nil && (renew || !now.Before(a.current.renewAt())):
		a.settled = time.Time{}
		a.next, err = newCA(now)
	case waited && a.next != nil:
		a = authority{current: a.next, previous: a.current.certPEM}
	case waited:
		a = authority{current: a.current}
	}
	return a, err
}

// settle notes that every object now agrees with the authority.
func (a authority) settle(now time.Time) authority {
	if a.rotating() && a.settled.IsZero() {
		a.settled = now
	}
	return a
}

// due is when a settled authority next has a step to take.
func (a authority) due(overlap time.Duration) time.Time {
	if a.rotating() {
		return a.settled.Add(overlap)
	}
	return a.current.renewAt()
}
