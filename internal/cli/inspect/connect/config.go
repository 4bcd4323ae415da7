package connect

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes limits every configuration file and store.
const maxFileBytes = 1 << 20

var (
	securityProtocols  = []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}
	securityKeyPattern = regexp.MustCompile(`^(enable\.)?(ssl|sasl|security)\.`)
	lineNumberPattern  = regexp.MustCompile(`Line (\d+)`)
	// surrogatePattern also matches an escaped backslash, so that the "u" after one is skipped.
	surrogatePattern = regexp.MustCompile(`\\\\|\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})`)
	// librdkafkaLoginPattern matches values that librdkafka's tools read as UTF-8 with no escapes.
	librdkafkaLoginPattern = regexp.MustCompile(`(?m)^[ \t]*(sasl\.username|sasl\.password|sasl\.oauthbearer\.client\.secret)[ \t]*=(.*)$`)
	plainValuePattern      = regexp.MustCompile(`^["']?[\pL\w./\\:~-]{1,200}["']?$`)
)

// settings are properties or JAAS options. They record which keys were read, so that every
// key without effect can be reported.
type settings struct {
	values map[string]string
	isRead map[string]bool
}

func newSettings() settings { return settings{map[string]string{}, map[string]bool{}} }

// getValue returns the first non-empty value of keys.
func (s settings) getValue(keys ...string) string {
	for _, key := range keys {
		if s.isRead[key] = true; s.values[key] != "" {
			return s.values[key]
		}
	}
	return ""
}

func (s settings) listUnreadKeys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(key string) bool { return s.isRead[key] || s.values[key] == "" })
}

// readFile returns the content of a file of at most maxFileBytes. Its errors omit path.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err == nil && len(data) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxFileBytes>>20)
	}
	return data, errors.Unwrap(err)
}

// decodeText decodes data by its byte order mark, or else as fallback, and normalizes newlines.
func decodeText(data []byte, fallback encoding.Encoding) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), data)
	if err != nil || bytes.ContainsRune(decoded, 0) {
		return "", errors.New("it is not text; save it as ASCII")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded)), nil
}

// readProperties returns the connection settings of a client.properties file, or none if path is empty.
func readProperties(path string) (file settings, err error) {
	if path == "" {
		return newSettings(), nil
	}
	data, err := readFile(path)
	if err == nil {
		file, err = parseProperties(data)
	}
	if err != nil {
		return file, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func parseProperties(data []byte) (settings, error) {
	file := newSettings()
	// Kafka's tools read ISO-8859-1, even if the bytes are valid UTF-8.
	text, err := decodeText(data, charmap.ISO8859_1)
	if err != nil {
		return file, err
	}
	// The library would decode each half of a surrogate pair as U+FFFD, and expand ${...}.
	text = surrogatePattern.ReplaceAllStringFunc(text, decodeSurrogatePair)
	loaded, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text + "\n"))
	if err != nil {
		// The library's message can quote a secret.
		return file, fmt.Errorf(`near %s, a key is missing or a \u escape is not valid`, strings.ToLower(lineNumberPattern.FindString(err.Error())))
	}
	values := loaded.Map()
	for key, value := range values {
		// Paths and librdkafka's key password are bytes, so undo the decoding.
		if strings.HasSuffix(key, ".location") || key == "ssl.key.password" && values["ssl.key.location"] != "" {
			if original, err := charmap.ISO8859_1.NewEncoder().String(value); err == nil && utf8.ValidString(original) {
				values[key] = original
			}
		}
	}
	rawText, _ := decodeText(data, encoding.Nop) // it fails only where the first call does
	for _, match := range librdkafkaLoginPattern.FindAllStringSubmatch(rawText, -1) {
		values[match[1]] = match[2]
	}
	for key, value := range values {
		if key != "bootstrap.servers" && !securityKeyPattern.MatchString(key) {
			continue
		}
		if values["config.providers"] != "" && strings.Contains(value, "${") {
			return file, fmt.Errorf("%s refers to a config provider, which is not supported; write the value itself", quoteIfPlain(key))
		}
		file.values[key] = strings.TrimFunc(value, func(r rune) bool { return r <= ' ' }) // as Java's String.trim
	}
	if !slices.Contains(securityProtocols, getSecurityProtocol(file)) {
		return file, fmt.Errorf("security.protocol is %s; it must be one of %s", quoteIfPlain(file.getValue("security.protocol")), strings.Join(securityProtocols, ", "))
	}
	return file, nil
}

func decodeSurrogatePair(escape string) string {
	var high, low rune
	if _, err := fmt.Sscanf(escape, `\u%4x\u%4x`, &high, &low); err != nil {
		return escape
	}
	return string(utf16.DecodeRune(high, low))
}

func getSecurityProtocol(file settings) string {
	return strings.ToUpper(cmp.Or(file.getValue("security.protocol"), "PLAINTEXT"))
}

// getSystemProperty returns the last -Dname=value in KAFKA_OPTS, which Kafka's scripts split at spaces.
func getSystemProperty(name string) (value string) {
	for option := range strings.FieldsSeq(os.Getenv("KAFKA_OPTS")) {
		if suffix, found := strings.CutPrefix(option, "-D"+name+"="); found {
			value = suffix
		}
	}
	return value
}

// quoteIfPlain quotes a value that is a word or a path. Any other value may include a
// continuation line, and so a password.
func quoteIfPlain(value string) string {
	if plainValuePattern.MatchString(value) {
		return strconv.Quote(value)
	}
	return "something else (look for a stray backslash or a comment on its line)"
}
