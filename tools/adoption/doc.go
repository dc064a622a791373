// Package adoption tests the ways in which other people's controllers use the shared
// cache, against a real API server and nodemetadata. The tests are here so that the
// nodecache module needs none of their dependencies.
package adoption
