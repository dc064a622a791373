package localcluster

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/nodewell-io/nodewell/tools/programs"
)

// StartSparkop starts a replica of sparkop that reads from nodeMetadata, and waits until
// it is ready. The flags override the defaults. The cluster needs [Options.CRDs].
// Its access to Kueue is the role sparkop-kueue.
func (c *Cluster) StartSparkop(ctx context.Context, nodeMetadata *Daemon, flags ...string) (*Daemon, error) {
	account, err := c.Account(ctx, "sparkop", "sparkop", "sparkop-kueue", "reader")
	if err != nil {
		return nil, err
	}
	return c.StartSparkopAs(ctx, account, nodeMetadata, flags...)
}

// StartSparkopAs is [Cluster.StartSparkop] with the roles that an account has.
func (c *Cluster) StartSparkopAs(ctx context.Context, account *Account, nodeMetadata *Daemon, flags ...string) (*Daemon, error) {
	token, err := account.TokenFile(ctx, NodeMetadataAudience)
	if err != nil {
		return nil, err
	}
	return c.StartDaemon(ctx, "./sparkop", account, "", append([]string{
		"--leader-elect=false",
		"--nodemetadata-address=" + nodeMetadata.Address,
		"--nodemetadata-ca-file=" + c.CAFile,
		"--nodemetadata-token-file=" + token,
	}, flags...)...)
}

// InstallKueueCRDs installs the Kueue CRDs that sparkop uses, with no controller behind them.
func (c *Cluster) InstallKueueCRDs(ctx context.Context) error {
	checkout, err := programs.Checkout()
	if err != nil {
		return err
	}
	module, err := programs.Output(exec.CommandContext(ctx, "go", "list", "-C", checkout, "-f={{.Module.Dir}}", "sigs.k8s.io/kueue/apis/kueue/v1beta2"))
	if err != nil {
		return err
	}
	crds := filepath.Join(module, "config", "components", "crd", "bases", "kueue.x-k8s.io_")
	return c.InstallCRDs(ctx, crds+"workloads.yaml,"+crds+"resourceflavors.yaml,"+crds+"workloadpriorityclasses.yaml")
}
