package localcluster

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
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
	return c.startReader(ctx, nodeMetadata, "./sparkop", account, "", append([]string{"--leader-elect=false"}, flags...)...)
}

// SparkSubmit returns a command that submits an application to this cluster with
// the real spark-submit, and returns once the driver's objects exist. packages is
// a conda environment with pyspark and a JDK. The command inherits no variable.
func (c *Cluster) SparkSubmit(ctx context.Context, packages string, args ...string) (*exec.Cmd, error) {
	homes, err := filepath.Glob(filepath.Join(packages, "lib", "python3.*", "site-packages", "pyspark"))
	if len(homes) == 0 {
		return nil, errors.Join(err, fmt.Errorf("%s has no pyspark", packages))
	}
	cmd := exec.CommandContext(ctx, filepath.Join(homes[0], "bin", "spark-submit"), append([]string{
		"--master=k8s://" + c.Config.Host, "--deploy-mode=cluster", "--conf=spark.kubernetes.submission.waitAppCompletion=false",
	}, args...)...)
	cmd.Dir, cmd.Env = c.Dir, []string{
		"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + c.Dir, "KUBECONFIG=" + c.Kubeconfig, "SPARK_HOME=" + homes[0],
		"JAVA_HOME=" + filepath.Join(packages, "lib", "jvm"), "SPARK_USER=spark", "SPARK_LOCAL_IP=127.0.0.1", "SPARK_SCALA_VERSION=2.13",
	}
	return cmd, nil
}
