package sparkconf

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The units of sizes.
const (
	Byte int64 = 1
	MiB  int64 = 1 << 20
)

var (
	sizePattern = regexp.MustCompile(`^([0-9]+)(b|[kmgtp]b?)?$`)
	// Long exponents are left out because arithmetic on them takes minutes.
	quantityPattern = regexp.MustCompile(`^\+?[0-9.]{1,32}([a-zA-Z]{0,2}|[eE][-+]?[0-9]{1,2})$`)
)

// maxSize keeps sums of a few sizes from overflowing.
const maxSize = 1 << 60

// Size reads a size such as 512m or 4GB, in bytes. A bare number counts in unit.
func (c *Conf) Size(key string, unit, fallback int64) int64 {
	return parse(c, key, fallback, "a size, such as 512m or 4g", func(s string) (int64, bool) { return parseSize(s, unit) })
}

func parseSize(text string, unit int64) (int64, bool) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return 0, false
	}
	if suffix := match[2]; suffix != "" {
		unit = 1 << (10 * strings.IndexByte("bkmgtp", suffix[0]))
	}
	n, err := strconv.ParseInt(match[1], 10, 64)
	if err != nil || n > maxSize/unit {
		return 0, false
	}
	return n * unit, true
}

// Mebibytes reads a size whose bare numbers are MiB, rounded down to MiB.
func (c *Conf) Mebibytes(key string, fallback int64) int64 {
	return c.Size(key, MiB, fallback*MiB) / MiB
}

// Factor reads a multiplier.
func (c *Conf) Factor(key string, fallback float64) float64 {
	return parse(c, key, fallback, "a number from 0 up", func(s string) (float64, bool) {
		f, err := strconv.ParseFloat(s, 64)
		return f, err == nil && f >= 0 && !math.IsInf(f, 0)
	})
}

// MinOverhead is the least memory, in MiB, that Spark allows beside a JVM's heap by default.
const MinOverhead = 384

// Overhead returns the memory that a JVM needs beside its heap, all in MiB.
func Overhead(heap int64, factor float64, least int64) int64 {
	return max(int64(min(factor*float64(heap), math.MaxInt32)), least)
}

// Memory returns a number of MiB as a quantity.
func Memory(mebibytes int64) resource.Quantity {
	return *resource.NewQuantity(mebibytes*MiB, resource.BinarySI)
}
