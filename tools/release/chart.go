package release

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/nodewell-io/nodewell/tools/programs"
)

const namespace = "nodewell-system"

// SaveChart packages the chart, and renders that package with the values file as nodewell.yaml.
func (r Release) SaveChart(ctx context.Context, dir, chart, values string) error {
	version := chartVersion(r.Version)
	if _, err := helm(ctx, "package", chart, "--destination="+dir, "--version="+version, "--app-version="+r.Version); err != nil {
		return err
	}
	objects, err := helm(ctx, "template", "nodewell", filepath.Join(dir, "nodewell-"+version+".tgz"),
		"--namespace="+namespace, "--kube-version="+programs.KubernetesVersion, "--values="+values, "--set-literal=image.registry="+r.Registry)
	if err != nil {
		return err
	}
	const header = `# Install with: kubectl apply --server-side --filename nodewell.yaml
# "kubectl delete" of this file also deletes its CRDs, and every object of those kinds.
apiVersion: v1
kind: Namespace
metadata:
  name: ` + namespace + "\n"
	return os.WriteFile(filepath.Join(dir, "nodewell.yaml"), []byte(header+objects), 0o644)
}

var semver = regexp.MustCompile(`^v?(\d+\.\d+\.\d+(-.+)?)$`)

// chartVersion turns what "git describe" gives into the semantic version that Helm demands.
func chartVersion(version string) string {
	if match := semver.FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return "0.0.0-g" + version // Without a letter, a commit such as 0123456 would be invalid.
}

func helm(ctx context.Context, args ...string) (string, error) {
	path, err := programs.Helm.Path(ctx)
	if err != nil {
		return "", err
	}
	out, err := programs.Output(exec.CommandContext(ctx, path, args...))
	return out + "\n", err
}
