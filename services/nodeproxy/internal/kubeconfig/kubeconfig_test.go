package kubeconfig

import (
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

var inPod = Options{Address: netip.MustParseAddrPort("[::1]:19443"), Namespace: "team-a", TokenFile: "/var/run/token"}

func TestWhatIsWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	first, err := Write(path, inPod)
	require.NoError(t, err)
	assert.True(t, first.Leaf.NotAfter.After(time.Now().AddDate(50, 0, 0)), "it is never renewed")
	second, err := Write(path, inPod)
	require.NoError(t, err)
	assert.Equal(t, first.Certificate, second.Certificate)

	modes := map[string]fs.FileMode{}
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	for _, file := range files {
		info, err := file.Info()
		require.NoError(t, err)
		modes[file.Name()] = info.Mode()
	}
	assert.Equal(t, map[string]fs.FileMode{"kubeconfig": 0o644, "kubeconfig-javascript": 0o644, "kubeconfig.pem": 0o600}, modes)

	config, err := clientcmd.LoadFromFile(path)
	require.NoError(t, err)
	assert.Equal(t, "https://[::1]:19443", config.Clusters[name].Server)
	assert.Equal(t, "team-a", config.Contexts[config.CurrentContext].Namespace)
	assert.Equal(t, inPod.TokenFile, config.AuthInfos[name].TokenFile)
	config, err = clientcmd.LoadFromFile(path + "-javascript")
	require.NoError(t, err)
	assert.Equal(t, inPod.TokenFile, config.AuthInfos[name].AuthProvider.Config["tokenFile"])
}

func TestOtherPeoplesFilesAreLeftAlone(t *testing.T) {
	for _, suffix := range []string{"", "-javascript", ".pem"} {
		path := filepath.Join(t.TempDir(), "kubeconfig")
		require.NoError(t, os.WriteFile(path+suffix, []byte("mine"), 0o600))
		_, err := Write(path, inPod)
		assert.ErrorContains(t, err, path+suffix)
		content, err := os.ReadFile(path + suffix)
		require.NoError(t, err)
		assert.Equal(t, "mine", string(content))
	}
}

func TestACertificateForAnotherAddressIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	_, err := Write(path, inPod)
	require.NoError(t, err)
	_, err = Write(path, Options{Address: netip.MustParseAddrPort("127.0.0.2:19443")})
	assert.ErrorContains(t, err, "for another address")
}
