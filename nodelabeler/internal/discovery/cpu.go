package discovery

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

var cpuSources = []source{
	{feature: "cpu.cpuid", read: readCPUID, labels: cpuidLabels},
	{feature: "cpu.model", read: readCPUModel, labels: copying("cpu-model.")},
	{feature: "cpu.topology", read: readCPUTopology, labels: copying("cpu-", "hardware_multithreading"), keys: []string{"cpu-hardware_multithreading"}},
}

// unlabelledFlags get no label from Node Feature Discovery either, mostly because
// every server has them. Rules can still match them.
var unlabelledFlags = strings.Fields(`AVX10 BMI1 BMI2 CLMUL CMOV CX16 ERMS F16C HTT LZCNT MMX MMXEXT NX POPCNT
	RDRAND RDSEED RDTSCP SGX SGXLC SSE SSE2 SSE3 SSE4 SSE42 SSSE3 TDX_GUEST`)

func readCPUID(*Host) ([]elements, error) {
	found := elements{}
	for _, flag := range cpuid.CPU.FeatureSet() {
		found[flag] = "true"
	}
	for level := range cpuid.CPU.X64Level() {
		found["X86_64_V"+strconv.Itoa(level+1)] = "true"
	}
	if level := cpuid.CPU.AVX10Level; level > 0 {
		found["AVX10_VERSION"] = strconv.Itoa(int(level))
	}
	return []elements{found}, nil
}

func cpuidLabels(_ *Host, found []elements) elements {
	labels := elements{}
	for flag, value := range found[0] {
		if !slices.Contains(unlabelledFlags, flag) {
			labels["cpu-cpuid."+flag] = value
		}
	}
	return labels
}

func readCPUModel(*Host) ([]elements, error) {
	cpu := &cpuid.CPU
	model := elements{"vendor_id": cpu.VendorID.String(), "family": strconv.Itoa(cpu.Family), "id": strconv.Itoa(cpu.Model)}
	switch {
	case !cpu.VM():
		model["hypervisor"] = "none"
	case cpu.HypervisorVendorID == cpuid.VendorUnknown:
		model["hypervisor"] = "unknown"
	default:
		model["hypervisor"] = strings.ToLower(cpu.HypervisorVendorID.String())
	}
	return []elements{model}, nil
}

func readCPUTopology(h *Host) ([]elements, error) {
	cpus, err := devices(h.path("sys/bus/cpu/devices"), named("topology/thread_siblings_list", "topology/physical_package_id"))
	if why := causes(cpus...); len(why) > 0 {
		return []elements{{"hardware_multithreading": undecided + why[0], "socket_count": undecided + why[0]}}, nil
	}
	sockets, threaded := map[string]bool{}, false
	for _, cpu := range cpus {
		if socket, online := cpu["physical_package_id"]; online {
			sockets[socket] = true
			threaded = threaded || strings.ContainsAny(cpu["thread_siblings_list"], ",-")
		}
	}
	if err == nil && len(sockets) == 0 {
		err = errNoTopology
	}
	return []elements{{"hardware_multithreading": strconv.FormatBool(threaded), "socket_count": strconv.Itoa(len(sockets))}}, err
}

var errNoTopology = fmt.Errorf("no CPU shows its topology: %w", fs.ErrNotExist)
