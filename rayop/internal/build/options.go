// Package build turns a valid RayCluster into the objects that make it up. Its
// functions are pure, and never change or share memory with the cluster.
package build

import (
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Options are the operator-wide settings that shape pods and Services.
type Options struct {
	ClusterDomain         string
	DeterministicHeadName bool
	LoginShell            bool
	InjectProbes          bool
	InjectInitContainer   bool
	InitCPU, InitMemory   resource.QuantityValue
	HeadClusterIP         bool
	Defaults              PodDefaults
}

// DefaultOptions returns the settings of an operator started with no flags.
func DefaultOptions() Options {
	return Options{
		ClusterDomain:       "cluster.local",
		InjectProbes:        true,
		InjectInitContainer: true,
		InitCPU:             resource.QuantityValue{Quantity: resource.MustParse("200m")},
		InitMemory:          resource.QuantityValue{Quantity: resource.MustParse("256Mi")},
	}
}

// AddFlags sets o to the defaults and binds it to flags.
func (o *Options) AddFlags(f *pflag.FlagSet) {
	*o = DefaultOptions()
	f.StringVar(&o.ClusterDomain, "cluster-domain", o.ClusterDomain, "DNS domain of the cluster's Services.")
	f.BoolVar(&o.DeterministicHeadName, "deterministic-head-pod-name", false, "Name a head <cluster>-head, with no random suffix.")
	f.BoolVar(&o.LoginShell, "login-shell", false, "Start Ray in a login shell.")
	f.BoolVar(&o.InjectProbes, "inject-probes", o.InjectProbes, "Give Ray containers the probes that they lack.")
	f.BoolVar(&o.InjectInitContainer, "inject-init-container", o.InjectInitContainer, "Make workers wait for the head in an init container.")
	f.Var(&o.InitCPU, "init-container-cpu", "CPU request and limit of that init container.")
	f.Var(&o.InitMemory, "init-container-memory", "Memory request and limit of that init container.")
	f.BoolVar(&o.HeadClusterIP, "head-cluster-ip-service", false, "Give head Services a cluster IP instead of making them headless.")
	f.Func("pod-defaults", "YAML `file` of labels, annotations, variables and sidecars to add to every Ray pod.", o.Defaults.load)
}

func (o *Options) shell() []string {
	if o.LoginShell {
		return []string{"/bin/bash", "-cl", "--"}
	}
	return []string{"/bin/bash", "-c", "--"}
}
