//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"
)

func TestEveryComponentStarts(t *testing.T) {
	var all map[string]struct{ Enabled bool }
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, chart+"/values-all.yaml")), &all))
	var values []string
	for component := range all {
		values = append(values, component+".enabled=true")
	}
	install(t, values...)
	for component := range all {
		require.NotEmpty(t, componentPods(t, component), component)
	}
	for _, pod := range listPods(t, systemNamespace, "") {
		assert.Zero(t, pod.Status.ContainerStatuses[0].RestartCount, "restarts of %s", pod.Name)
	}
}

func TestDeliveryWithOwnCertificatesInOneNamespace(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("nodemetadata."+systemNamespace+".svc", nil, []string{"rayop." + systemNamespace + ".svc"})
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	apply(t, kubectl(t, "create", "secret", "tls", "mine", "--namespace="+systemNamespace,
		"--cert="+filepath.Join(dir, "tls.crt"), "--key="+filepath.Join(dir, "tls.key"), "--dry-run=client", "--output=yaml"))
	ca := string(chain[strings.LastIndex(string(chain), "-----BEGIN"):])

	installRayop(t) // The change of source is tested too.
	cluster := newIdleRayCluster(t)
	installRayop(t, "certificates.source=own", "certificates.caBundle="+ca, "nodemetadata.tlsSecret=mine", "rayop.tlsSecret=mine",
		"rayop.watchNamespaces={"+cluster.Namespace+"}", "networkPolicy.enabled=true")
	t.Cleanup(func() { uninstall(t) })
	start := time.Now()
	startChurn(t, cluster).goesOn(t)
	assertNoFallback(t, start)
}
