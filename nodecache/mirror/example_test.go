package mirror_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodewell-io/nodewell/nodecache/mirror"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

func ExampleWrap() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	config.Wrap(mirror.Wrap) // The one line.

	factory := informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0)
	factory.Core().V1().Nodes().Informer().RunWithContext(context.Background())
}

func ExampleNew() {
	m, err := mirror.New(mirror.Options{
		Address:   "nodemetadata.nodewell-system.svc:9090",
		CAFile:    "/var/run/secrets/nodewell.io/ca.crt",
		TokenFile: "/var/run/secrets/nodewell.io/token",
		Shape:     "label:topology.kubernetes.io/zone,addresses,conditions",
	})
	if err != nil {
		log.Fatal(err)
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	config.Wrap(m.Wrap)
}

func ExampleToNode() {
	node, err := mirror.ToNode(&nodemetadatav1.Node{
		Name:        "a",
		Allocatable: map[string]string{"cpu": "1500m"},
		Conditions:  map[string]string{"Ready": "True"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(node.Name, node.Status.Allocatable.Cpu().MilliValue(), node.Status.Conditions[0].Type, node.GenerateName)
	// Output: a 1500 Ready nodewell.io/partial-copy
}
