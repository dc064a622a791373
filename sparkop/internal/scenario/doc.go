// Package scenario tests the reconcilers and the Kueue gate together, one pass at
// a time. The tests play Kueue, the kubelet and the garbage collector, and own the
// clock, the caches' lag and the fate of each request.
package scenario
