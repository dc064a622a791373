//go:build dev

// Informer is the benchmarks' stand-in for a controller with its own Node cache: a
// client-go informer as its documentation would have one, and nothing else.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	_ "net/http/pprof" // For the benchmark to read the heap.
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	kubeconfig := flag.String("kubeconfig", "", "the cluster")
	keep := flag.String("keep", "metadata", "what to cache of a Node: whole, metadata or labels")
	listen := flag.String("listen", "127.0.0.1:0", "the address of /updates and /debug/pprof, served once synced")
	flag.Parse()
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	check(err)
	config.ContentType = runtime.ContentTypeProtobuf

	informer := newInformer(config, *keep)
	var updates atomic.Int64
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, _ any) { updates.Add(1) }})
	check(err)
	go informer.Run(nil)
	cache.WaitForCacheSync(nil, informer.HasSynced)

	http.HandleFunc("/updates", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, updates.Load()) })
	check(http.ListenAndServe(*listen, nil))
}

func newInformer(config *rest.Config, keep string) cache.SharedIndexInformer {
	if keep == "whole" {
		return informers.NewSharedInformerFactory(kubernetes.NewForConfigOrDie(config), 0).Core().V1().Nodes().Informer()
	}
	nodes := corev1.SchemeGroupVersion.WithResource("nodes")
	informer := metadatainformer.NewSharedInformerFactory(metadata.NewForConfigOrDie(config), 0).ForResource(nodes).Informer()
	check(informer.SetTransform(func(object any) (any, error) {
		if node, ok := object.(*metav1.PartialObjectMetadata); ok {
			node.ManagedFields = nil
			if keep == "labels" {
				node.ObjectMeta = metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: node.Labels}
			}
		}
		return object, nil
	}))
	return informer
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
