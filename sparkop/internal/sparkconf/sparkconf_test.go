package sparkconf

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSizesAreReadAsSparkReadsThem(t *testing.T) {
	for text, want := range map[string]int64{"512": 512, "1g": 1024, "2GB\t": 2048, "1536k": 1, "1048576b": 1, "1t": 1 << 20, "0m": 0, "1P": 1 << 30} {
		c := New(map[string]string{"size": text}, "")
		assert.Equal(t, want, c.Mebibytes("size", -1), text)
		assert.NoError(t, c.Err(), text)
	}
	for _, text := range []string{"", "1.5g", "-1g", "1Gi", "g", "1 g", "9999999p", "99999999999999999999"} {
		c := New(map[string]string{"size": text}, "")
		c.Mebibytes("size", 1)
		assert.ErrorContains(t, c.Err(), "size: ", text)
	}
}

func TestTheFirstBadValueIsTheOneReported(t *testing.T) {
	for key, read := range map[string]func(*Conf, string){
		"yes":          func(c *Conf, key string) { c.Bool(key) },
		"-1":           func(c *Conf, key string) { c.Count(key, 0) },
		"65536":        func(c *Conf, key string) { c.Port(key, 0) },
		"NaN":          func(c *Conf, key string) { c.Factor(key, 0) },
		"1e2000000000": func(c *Conf, key string) { c.Quantity(key) },
	} {
		c := New(map[string]string{key: key}, "")
		read(c, key)
		c.Refuse("later", "is ignored")
		assert.ErrorContains(t, c.Err(), key+": ")
	}
}

func FuzzSize(f *testing.F) {
	for _, seed := range []string{"1g", "1024p", "9223372036854775807", "0kb", "m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		size, _ := parseSize(text, MiB)
		assert.True(t, size >= 0 && size <= maxSize, size)
	})
}

var awkward = []string{"", " leading", "trailing ", `back\slash\`, "a=b:c", "#x", "!x", "a\nb\r\n", "\t\f", "żółć 😀", `"q" 'r'`, "-Xmx1g", "${x} $(y)", `\u0041`}

func FuzzPropertiesReadBackUnchanged(f *testing.F) {
	for _, text := range awkward {
		f.Add(text+"k", text)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			t.Skip("the API holds only UTF-8")
		}
		c := New(map[string]string{"other": "value", key: value}, "")
		parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(c.Properties()))
		require.NoError(t, err)
		assert.Equal(t, c.Values, parsed.Map())
	})
}

// splitOptions follows the rules of Spark's launcher, for options with no single quote outside double ones.
func splitOptions(text string) []string {
	options, quoted := []string{""}, false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '"':
			quoted = !quoted
		case text[i] == ' ' && !quoted:
			options = append(options, "")
		case text[i] == '\\':
			i++
			fallthrough
		default:
			options[len(options)-1] += text[i : i+1]
		}
	}
	return options
}

func FuzzJavaOptionsSplitBackUnchanged(f *testing.F) {
	for _, text := range awkward {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, value string) {
		c := New(map[string]string{`a"b`: value, "z": "last"}, "")
		options := c.JavaOptions()
		require.Equal(t, strings.ContainsRune(value, 0), c.Err() != nil)
		assert.Equal(t, []string{`-Da"b=` + value, "-Dz=last"}, splitOptions(options))
		assert.NotContains(t, options, "Xmx")
	})
}
