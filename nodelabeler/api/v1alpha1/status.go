package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeLabelRuleStatus counts Nodes and names a few of them, never all.
type NodeLabelRuleStatus struct {
	// ObservedGeneration is the generation that the counts are for.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Matched counts the Nodes that the rule matches and has something for.
	// +optional
	Matched int32 `json:"matched"`
	// Applied counts the matched Nodes that are as the rule wants them.
	// +optional
	Applied int32 `json:"applied"`
	// Pending counts the Nodes that are about to change or, in a dry run, would.
	// +optional
	Pending int32 `json:"pending"`
	// Held counts the Nodes whose change waits for approval.
	// +optional
	Held int32 `json:"held"`
	// Conflicting counts the Nodes where a key is another rule's or another writer's.
	// +optional
	Conflicting int32 `json:"conflicting"`
	// Unknown counts the Nodes where input is missing or unusable. They keep what they have.
	// +optional
	Unknown int32 `json:"unknown"`
	// Hold is set while a change waits for approval.
	// +optional
	Hold *Hold `json:"hold,omitempty"`
	// Samples are a few Nodes of each state but Applied.
	// +optional
	Samples []Sample `json:"samples,omitempty"`
	// Conditions holds Ready.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Hold is a change that reaches too many Nodes to be made unasked.
type Hold struct {
	// ID approves this change, and no later one, as the rule's annotation nodewell.io/approve.
	ID string `json:"id"`
	// Since is when the hold began.
	Since metav1.Time `json:"since"`
}

// Sample says what a rule means for one Node.
type Sample struct {
	Node string `json:"node"`
	// State is Pending, Held, Conflicting or Unknown.
	State   string `json:"state"`
	Message string `json:"message"`
}

// Ready is the type of a rule's one condition.
const Ready = "Ready"

// The reasons of Ready. It is true for Applied and DryRun.
const (
	ReasonApplied     = "Applied"
	ReasonDryRun      = "DryRun"
	ReasonPending     = "Pending"
	ReasonHeld        = "Held"
	ReasonConflicting = "Conflicting"
	ReasonUnknown     = "Unknown"
	ReasonInvalid     = "Invalid"
)
