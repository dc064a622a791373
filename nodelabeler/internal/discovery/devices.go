package discovery

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// PCIFields are what a PCI label's name can be made of, in the order that it has them.
var PCIFields = []string{"class", "vendor", "device", "subsystem_vendor", "subsystem_device"}

const mellanox = "15b3"

// usbClasses get a label: video, miscellaneous, application-specific and vendor-specific.
var usbClasses = []string{"0e", "ef", "fe", "ff"}

var deviceSources = []source{
	{feature: "pci.device", read: readPCI, labels: pciLabels, keys: []string{"pci-*", "rdma.capable"}},
	{feature: "usb.device", read: readUSB, labels: usbLabels, keys: []string{"usb-*"}},
	{feature: "storage.block", read: readDisks, keys: []string{"storage-*"}, labels: flags(map[string]func(elements) bool{
		"storage-nonrotationaldisk": is("rotational", "0"),
	})},
	{feature: "network.device", read: readInterfaces, keys: []string{"network-*"}, labels: flags(map[string]func(elements) bool{
		"network-sriov.capable":    positive("sriov_totalvfs"),
		"network-sriov.configured": positive("sriov_numvfs"),
	})},
}

func positive(name string) func(elements) bool {
	return func(e elements) bool {
		n, err := strconv.Atoi(e[name])
		return err == nil && n > 0
	}
}

func readPCI(h *Host) ([]elements, error) {
	return devices(h.path("sys/bus/pci/devices"), func(path string) ([]elements, error) {
		device := attributes(path, "sriov_totalvfs")
		for _, field := range PCIFields {
			value, err := text(path, field)
			if err != nil {
				return nil, err
			}
			// A class has two more digits, for the programming interface.
			value = strings.TrimPrefix(value, "0x")
			device[field] = value[:min(4, len(value))]
		}
		for _, file := range []string{"iommu_group/type", "iommu/intel-iommu/version"} {
			if value, has := attribute(path, file); has {
				device[file] = value
			}
		}
		return []elements{device}, nil
	})
}

func pciLabels(h *Host, found []elements) elements {
	labels := elements{}
	for _, device := range found {
		if device["vendor"] == mellanox {
			labels["rdma.capable"] = "true"
		}
		if !slices.ContainsFunc(h.PCIClasses, func(class string) bool { return strings.HasPrefix(device["class"], strings.ToLower(class)) }) {
			continue
		}
		var parts []string
		for _, field := range PCIFields {
			if slices.Contains(h.PCIFields, field) {
				parts = append(parts, device[field])
			}
		}
		name := "pci-" + strings.Join(parts, "_")
		labels[name+".present"] = "true"
		if _, capable := device["sriov_totalvfs"]; capable {
			labels[name+".sriov.capable"] = "true"
		}
	}
	return labels
}

func readUSB(h *Host) ([]elements, error) {
	found, err := devices(h.path("sys/bus/usb/devices"), describeUSB)
	if leftOut(err, h.path("sys/bus/cpu")) {
		return nil, nil
	}
	return found, err
}

func describeUSB(path string) ([]elements, error) {
	raw := attributes(path, "bDeviceClass", "idVendor", "idProduct", "serial")
	if raw["idProduct"] == "" {
		return nil, nil // An interface, listed beside its device.
	}
	device := elements{"class": raw["bDeviceClass"], "vendor": raw["idVendor"], "device": raw["idProduct"]}
	if serial, found := raw["serial"]; found {
		device["serial"] = serial
	}
	if device["class"] != "00" {
		return []elements{device}, nil
	}
	// Class 00 says that each interface has a class of its own.
	return devices(path, func(child string) ([]elements, error) {
		class, found := attributes(child, "bInterfaceClass")["bInterfaceClass"]
		if !found {
			return nil, nil
		}
		function := maps.Clone(device)
		function["class"] = class
		return []elements{function}, nil
	})
}

func usbLabels(_ *Host, found []elements) elements {
	labels := elements{}
	for _, device := range found {
		if slices.Contains(usbClasses, device["class"]) && device["vendor"] != "" && device["device"] != "" {
			labels["usb-"+device["class"]+"_"+device["vendor"]+"_"+device["device"]+".present"] = "true"
		}
	}
	return labels
}

func readDisks(h *Host) ([]elements, error) {
	return devices(h.path("sys/block"), named("queue/dax", "queue/rotational", "queue/nr_zones", "queue/zoned"))
}

func readInterfaces(h *Host) ([]elements, error) {
	describe := named("operstate", "speed", "mtu", "device/sriov_numvfs", "device/sriov_totalvfs")
	return devices(h.path("sys/class/net"), func(path string) ([]elements, error) {
		if !exists(filepath.Join(path, "device")) {
			return nil, nil // Virtual, such as a pod's veth.
		}
		return describe(path)
	})
}
