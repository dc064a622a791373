package discovery

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

var systemSources = []source{
	{
		feature: "system.osrelease", read: readOSRelease, keys: []string{"system-os_release.*"},
		labels: copying("system-os_release.", "ID", "VERSION_ID", "VERSION_ID.major", "VERSION_ID.minor"),
	},
	{feature: "system.dmiid", read: readDMI},
}

func readOSRelease(h *Host) ([]elements, error) {
	content, err := text(h.path("etc/os-release"))
	release := elements{}
	for line := range strings.Lines(content) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found && !strings.HasPrefix(name, "#") {
			release[name] = strings.Trim(value, `"'`)
		}
	}
	if err == nil && len(release) == 0 {
		err = fmt.Errorf("os-release is empty: %w", fs.ErrNotExist)
	}
	addVersionParts(release, release["VERSION_ID"], "VERSION_ID.major", "VERSION_ID.minor")
	return []elements{release}, err
}

func readDMI(h *Host) ([]elements, error) {
	dir := h.path("sys/devices/virtual/dmi/id")
	_, err := os.Stat(dir)
	return []elements{attributes(dir, strings.Fields(`bios_date bios_vendor bios_version board_asset_tag board_name
		board_vendor board_version chassis_asset_tag chassis_type chassis_vendor chassis_version product_family
		product_name product_sku product_version sys_vendor`)...)}, err
}
