// Package deploy holds the Helm chart, the CRDs and examples. Its only code tests the chart.
package deploy
