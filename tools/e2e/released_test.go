//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodewell-io/nodewell/tools/programs"
)

// releasedCommit is the oldest release that this tree promises to upgrade from.
const releasedCommit = "a37bc8fa6e2ea91333a9771d1fef4a5a5bebf55e"

// releasedTag is the tag of that release's images.
const releasedTag = "released"

// releasedCheckout returns a folder with the released commit's files, and its binaries in bin/.
func releasedCheckout(t *testing.T) string {
	t.Helper()
	dir, err := programs.Cached(interrupted, "nodewell-released", []string{releasedCommit}, func(dir string) error {
		const script = `mkdir -p "$2" && git archive "$1" | tar -x -C "$2" && make -C "$2" build VERSION=` + releasedTag
		build := exec.CommandContext(interrupted, "bash", "-o", "pipefail", "-c", script, "bash", releasedCommit, dir)
		build.Dir = checkout
		_, err := programs.Output(build)
		return err
	})
	require.NoError(t, err, "building the released commit, which a shallow clone lacks")
	return dir
}

// installReleased installs the released chart and images on a cluster that has nothing
// of this tree's, so that a later [install] is the upgrade that a user makes.
func installReleased(t *testing.T, values ...string) {
	t.Helper()
	needRig(t)
	dir := releasedCheckout(t)
	removeEveryTrace(t)
	t.Cleanup(func() { saveOnFailure(t) })

	values = append(append(baseValues(), values...), "image.tag="+releasedTag)
	args := append([]string{releaseName, filepath.Join(dir, "deploy", "chart")}, setFlags(values)...)
	manifest := helm(t, append([]string{"template"}, args...)...)
	for _, name := range componentImages(manifest) {
		loadBinaryAs(t, filepath.Join(dir, "bin", name), releasedTag)
	}
	installed, installedBindings = values, roleBindings(t, manifest)
	helm(t, append([]string{"install"}, args...)...)
	awaitRollout(t)
	usedCluster, usedNodewell = true, true
}

// removeEveryTrace also removes what an uninstall keeps: rules, their labels, CRDs and roles.
func removeEveryTrace(t *testing.T) {
	t.Helper()
	if installed != nil {
		uninstall(t)
	}
	const ours = "--selector=app.kubernetes.io/part-of=nodewell"
	p := newPlugin(t)
	p.says("cleanup")
	for crd := range strings.FieldsSeq(kubectl(t, "get", "crds", "--output=name")) {
		if strings.HasSuffix(crd, ".nodewell.io") || strings.HasSuffix(crd, ".ray.io") || strings.HasSuffix(crd, ".spark.apache.org") {
			kubectl(t, "delete", crd)
		}
	}
	kubectl(t, "delete", "clusterroles,rolebindings,serviceaccounts", "--all-namespaces", ours)
	labeler, err := programs.Binary(interrupted, "./nodelabeler")
	require.NoError(t, err)
	p.shell.run(t, labeler+" prune --all")
}
