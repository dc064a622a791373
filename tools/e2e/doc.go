// Package e2e installs the chart on a cluster with real kubelets and tests it
// as its users meet it. Run it with "make e2e"; see docs/e2e.md.
package e2e
