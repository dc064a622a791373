// Kubectl-nodewell is "kubectl nodewell": it shows what Nodewell knows and is waiting for.
package main

import (
	"context"
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // As kubectl has it.

	"github.com/nodewell-io/nodewell/tools/kubectl-nodewell/internal/cli"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
