package wire

import "google.golang.org/protobuf/encoding/protowire"

// The field numbers of nodemetadatav1.Node, which v1 can never change.
const (
	NodeName protowire.Number = iota + 1
	NodeUID
	NodeLabels
	NodeAnnotations
	NodeProviderID
	NodeTaints
	NodeUnschedulable
	NodeCreateTime
	NodeDeleteTime
	NodeAllocatable
	NodeConditions
	NodeFeatures
	NodeDeclaredFeatures
	NodeResourceVersion
	NodeCapacity
	NodeSystem
	NodeKubeletPort
	NodeFinalizers
	NodeConditionReasons
	NodeConditionTimes
	NodeAddresses
	NodePodCIDRs
	NodeMachine
	NodeOwners
)

// The field numbers of an entry of any map.
const (
	MapKey protowire.Number = iota + 1
	MapValue
)
