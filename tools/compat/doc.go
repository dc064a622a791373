// Package compat holds the tests that run rayop beside a real KubeRay on users'
// manifests. See "make compat".
package compat
