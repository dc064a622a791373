// Package soak runs all of Nodewell under seeded workloads and faults, and checks the
// guarantees that docs/guarantees.md names. See "make soak".
package soak
