package sparkconf

import (
	"fmt"
	"strings"
	"unicode"
)

const (
	// maxFile is a little under the 1 MiB that a ConfigMap holds.
	maxFile = 1_000_000
	// maxOptions is a little under the 128 KiB that Linux allows one variable.
	maxOptions = 128_000
)

// Properties returns the content of a Java properties file, in UTF-8 as Spark reads it.
func (c *Conf) Properties() string {
	var file strings.Builder
	for key, value := range Sorted(c.Values) {
		writeProperty(&file, key, true)
		file.WriteByte('=')
		writeProperty(&file, value, false)
		file.WriteByte('\n')
	}
	c.limit("a properties file", file.Len(), maxFile)
	return file.String()
}

func (c *Conf) limit(form string, size, most int) {
	if size > most {
		c.Refuse("spec.sparkConf", "takes %d bytes as %s, and the limit is %d", size, form, most)
	}
}

func writeProperty(file *strings.Builder, text string, isKey bool) {
	for i, r := range text {
		switch {
		case r == '\n':
			file.WriteString(`\n`)
		case unicode.IsControl(r):
			fmt.Fprintf(file, `\u%04x`, r)
		case strings.ContainsRune(`\=:#!`, r), r == ' ' && (isKey || i == 0):
			file.WriteByte('\\')
			file.WriteRune(r)
		default:
			file.WriteRune(r)
		}
	}
}

// Spark's launcher splits options itself, with no shell, and takes whatever follows a
// backslash as it is. It refuses options that contain "Xmx", even inside a value.
var (
	optionValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "Xmx", `X\mx`)
	optionKey   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "Xmx", `X\mx`, `'`, `\'`)
)

// JavaOptions returns the properties as -Dkey="value" options, for SPARK_MASTER_OPTS
// and SPARK_WORKER_OPTS.
func (c *Conf) JavaOptions() string {
	options := make([]string, 0, len(c.Values))
	for key, value := range Sorted(c.Values) {
		if strings.ContainsFunc(key, func(r rune) bool { return r == '=' || unicode.IsSpace(r) || unicode.IsControl(r) }) {
			c.Refuse(key, "the key of a JVM option cannot hold a blank or =")
		}
		if strings.ContainsRune(value, 0) {
			c.Refuse(key, "a JVM option cannot hold a NUL character")
		}
		options = append(options, "-D"+optionKey.Replace(key)+`="`+optionValue.Replace(value)+`"`)
	}
	text := strings.Join(options, " ")
	c.limit("JVM options", len(text), maxOptions)
	return text
}
