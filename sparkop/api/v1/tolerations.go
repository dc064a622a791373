package v1

// ApplicationTolerations says how much trouble an application puts up with, and what it leaves behind.
type ApplicationTolerations struct {
	// Whether and when a stopped application runs again.
	RestartConfig RestartConfig `json:"restartConfig,omitzero,omitempty"`
	// How long each stage may take.
	ApplicationTimeoutConfig TimeoutConfig `json:"applicationTimeoutConfig,omitzero,omitempty"`
	// How many ready executors count as healthy. It requests none.
	InstanceConfig ExecutorThresholds `json:"instanceConfig,omitzero,omitempty"`
	// When the driver and its objects outlive the application's end. The default
	// is Never. It applies only under the restart policy Never.
	ResourceRetainPolicy RetainPolicy `json:"resourceRetainPolicy,omitempty"`
	// How long retained objects stay. Negative, the default, is for ever.
	ResourceRetainDurationMillis *int64 `json:"resourceRetainDurationMillis,omitempty"`
	// How long after its end the application itself is deleted. Negative, the default, is never.
	TTLAfterStopMillis *int64 `json:"ttlAfterStopMillis,omitempty"`
}

// RetainPolicy says after which endings the driver is kept.
// +kubebuilder:validation:Enum=Always;Never;OnFailure
type RetainPolicy string

// The retain policies.
const (
	RetainAlways    RetainPolicy = "Always"
	RetainNever     RetainPolicy = "Never"
	RetainOnFailure RetainPolicy = "OnFailure"
)

// RestartPolicy says after which endings a new attempt starts.
// +kubebuilder:validation:Enum=Always;Never;OnFailure;OnInfrastructureFailure
type RestartPolicy string

// The restart policies.
const (
	RestartAlways                  RestartPolicy = "Always"
	RestartNever                   RestartPolicy = "Never"
	RestartOnFailure               RestartPolicy = "OnFailure"
	RestartOnInfrastructureFailure RestartPolicy = "OnInfrastructureFailure"
)

// Never reports whether the policy is Never, or unset.
func (p RestartPolicy) Never() bool { return p == "" || p == RestartNever }

// RestartConfig limits and spaces restarts.
type RestartConfig struct {
	// The default is Never. Infrastructure failures are SchedulingFailure,
	// DriverStartTimedOut and ExecutorsStartTimedOut.
	RestartPolicy RestartPolicy `json:"restartPolicy,omitempty"`
	// The most restarts in all. The default is 3.
	MaxRestartAttempts *int64 `json:"maxRestartAttempts,omitempty"`
	// The most restarts after failures in a row.
	MaxRestartOnFailure *int64 `json:"maxRestartOnFailure,omitempty"`
	// The most restarts after scheduling failures in a row. For them it replaces maxRestartOnFailure.
	MaxRestartOnSchedulingFailure *int64 `json:"maxRestartOnSchedulingFailure,omitempty"`
	// The wait before a restart. The default is 30000.
	RestartBackoffMillis *int64 `json:"restartBackoffMillis,omitempty"`
	// The wait after a failure, if it differs.
	RestartBackoffMillisForFailure *int64 `json:"restartBackoffMillisForFailure,omitempty"`
	// The wait after a scheduling failure, if it differs.
	RestartBackoffMillisForSchedulingFailure *int64 `json:"restartBackoffMillisForSchedulingFailure,omitempty"`
	// An attempt that lasts this long resets the restart counters. Negative, the default, is never.
	RestartCounterResetMillis *int64 `json:"restartCounterResetMillis,omitempty"`
}

// TimeoutConfig bounds each stage, from the time its state was entered.
type TimeoutConfig struct {
	// How long the driver may take to start. The default is 300000; 0 is for ever.
	DriverStartTimeoutMillis *int64 `json:"driverStartTimeoutMillis,omitempty"`
	// How long a started driver may take to be ready. The default is 300000; 0 is for ever.
	DriverReadyTimeoutMillis *int64 `json:"driverReadyTimeoutMillis,omitempty"`
	// How long initExecutors executors may take to be ready. The default is 300000; 0 is for ever.
	ExecutorStartTimeoutMillis *int64 `json:"executorStartTimeoutMillis,omitempty"`
	// How long deleted pods may take to go before the driver is deleted by force. The default is 300000.
	ForceTerminationGracePeriodMillis *int64 `json:"forceTerminationGracePeriodMillis,omitempty"`
	// How often to look for terminating pods that the operator's watch has not shown. The default is 2000.
	TerminationRequeuePeriodMillis *int64 `json:"terminationRequeuePeriodMillis,omitempty"`
}

// ExecutorThresholds turn a count of ready executors into a state.
type ExecutorThresholds struct {
	// How many the application needs to count as running. 0, the default, turns the thresholds off.
	InitExecutors int64 `json:"initExecutors,omitempty"`
	// With fewer, a running application is RunningWithBelowThresholdExecutors.
	MinExecutors int64 `json:"minExecutors,omitempty"`
	// With fewer, and no dynamic allocation, it is RunningWithPartialCapacity.
	MaxExecutors int64 `json:"maxExecutors,omitempty"`
}
