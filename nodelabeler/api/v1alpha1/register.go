// Package v1alpha1 holds the NodeLabelRule API.
//
// +kubebuilder:object:generate=true
// +groupName=nodewell.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API's group and version.
var GroupVersion = schema.GroupVersion{Group: "nodewell.io", Version: "v1alpha1"}

// AddToScheme registers the API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NodeLabelRule{}, &NodeLabelRuleList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

const (
	// OwnedAnnotation lists the labels and taints that each rule owns on a Node, or has
	// left there with Retain.
	OwnedAnnotation = "nodewell.io/owned-labels"
	// ApproveAnnotation goes on a rule, and approves the hold whose ID it names.
	ApproveAnnotation = "nodewell.io/approve"
	// Finalizer keeps a deleted rule until its labels are dealt with.
	Finalizer = "nodewell.io/node-labels"
	// DefaultStartupTaint is a key that makes the cluster autoscaler treat a Node
	// as still starting.
	DefaultStartupTaint = "startup-taint.cluster-autoscaler.kubernetes.io/nodewell"
)
