package connect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

const jaasFileProperty = "java.security.auth.login.config"

var (
	// jaasTokenPattern follows java.io.StreamTokenizer as Kafka configures it. The groups are a
	// quoted string, a word and punctuation. Words accept more characters than in Java.
	jaasTokenPattern = regexp.MustCompile(`^(?:[\x00- ]+|/\*(?s:.*?)\*/|/[^\n]*` +
		`|("(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\(?s:.))*')` +
		`|((?:[^\x00- ;={}"'“”‘’/]|/[^\x00- ;={}"'/*])+)|([;={}]))`)
	jaasEscapePattern     = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|(?s:.))`)
	systemPropertyPattern = regexp.MustCompile(`\$\{[^{}]*\}`)
	jaasControlFlags      = []string{"required", "requisite", "sufficient", "optional"}
	errJAASSyntax         = errors.New(`must read: MODULE required NAME="VALUE" ...; with straight quotes and the semicolon`)
	errJAASSectionSyntax  = errors.New(`must read: KafkaClient { MODULE required NAME="VALUE" ...; };`)
)

// jaasToken is a word, the content of a quoted string, or punctuation.
type jaasToken struct {
	text          string
	isPunctuation bool
}

// jaasParser consumes tokens from the front. No error quotes a token, which may be a secret.
type jaasParser struct{ tokens []jaasToken }

func newJAASParser(text string) (*jaasParser, error) {
	parser := &jaasParser{}
	for text != "" {
		match := jaasTokenPattern.FindStringSubmatch(text)
		switch {
		case match == nil, strings.Contains(match[2], "â\u0080"): // a UTF-8 typographic quote, read as ISO-8859-1
			return nil, errJAASSyntax
		case match[1] != "":
			parser.tokens = append(parser.tokens, jaasToken{text: jaasEscapePattern.ReplaceAllStringFunc(match[1][1:len(match[1])-1], decodeJAASEscape)})
		case match[2]+match[3] != "":
			parser.tokens = append(parser.tokens, jaasToken{match[2] + match[3], match[3] != ""})
		}
		text = text[len(match[0]):]
	}
	return parser, nil
}

func decodeJAASEscape(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
		return string(rune(code))
	}
	if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return escape[1:]
}

// acceptPunctuation consumes the next token if it is mark.
func (p *jaasParser) acceptPunctuation(mark string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != (jaasToken{mark, true}) {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

// acceptText consumes the next token if it is a word or a quoted string.
func (p *jaasParser) acceptText() (text string, ok bool) {
	if len(p.tokens) == 0 || p.tokens[0].isPunctuation {
		return "", false
	}
	text, p.tokens = p.tokens[0].text, p.tokens[1:]
	return text, true
}

// parseModule parses `MODULE FLAG NAME=VALUE ...;` and returns the options.
func (p *jaasParser) parseModule() (settings, error) {
	options := newSettings()
	p.acceptText()
	if flag, _ := p.acceptText(); !slices.Contains(jaasControlFlags, strings.ToLower(flag)) {
		return options, errJAASSyntax
	}
	for !p.acceptPunctuation(";") {
		name, hasName := p.acceptText()
		hasEquals := p.acceptPunctuation("=")
		value, hasValue := p.acceptText()
		if !hasName || !hasEquals || !hasValue {
			return options, errJAASSyntax
		}
		options.values[name] = value
	}
	return options, nil
}

// parseJAASProperty returns the options of the one module in sasl.jaas.config.
func parseJAASProperty(text string) (options settings, err error) {
	parser, err := newJAASParser(text)
	if err == nil {
		options, err = parser.parseModule()
	}
	if err != nil {
		return options, fmt.Errorf("sasl.jaas.config %w, and a backslash at the end of each line but the last", err)
	}
	if len(parser.tokens) > 0 {
		return options, errors.New("sasl.jaas.config has text after its semicolon; Kafka allows one login module")
	}
	return options, nil
}

// readJAASFile returns the options of the first KafkaClient module in the file that
// KAFKA_OPTS names. There are none if it names no file, or the file has no such section.
func readJAASFile() (settings, error) {
	// A second "=" makes the file replace Java's defaults. The value may also be a file URL.
	path := strings.TrimPrefix(strings.TrimPrefix(getSystemProperty(jaasFileProperty), "="), "file:")
	if path == "" {
		return newSettings(), nil
	}
	options, err := parseJAASFile(path)
	if err != nil {
		return options, fmt.Errorf("the JAAS file %s in KAFKA_OPTS: %w", quoteIfPlain(path), err)
	}
	return options, nil
}

func parseJAASFile(path string) (settings, error) {
	data, err := readFile(path)
	if err != nil {
		return settings{}, err
	}
	text, err := decodeText(data, unicode.UTF8)
	if err != nil {
		return settings{}, err
	}
	parser, err := newJAASParser(text)
	if err != nil {
		return settings{}, err
	}
	var clientModules []settings
	for len(parser.tokens) > 0 {
		section, _ := parser.acceptText()
		if !parser.acceptPunctuation("{") {
			return settings{}, errJAASSectionSyntax
		}
		for !parser.acceptPunctuation("}") {
			options, err := parser.parseModule()
			if err != nil {
				return settings{}, errJAASSectionSyntax
			}
			if section == "KafkaClient" {
				clientModules = append(clientModules, options)
			}
		}
		parser.acceptPunctuation(";")
	}
	options := append(clientModules, newSettings())[0]
	return options, expandSystemProperties(options)
}

// expandSystemProperties replaces ${name} in each value, as Java does in a JAAS file only.
func expandSystemProperties(options settings) (err error) {
	home, _ := os.UserHomeDir() // if it is unknown, ${user.home} is reported as undefined
	builtIns := map[string]string{"/": string(os.PathSeparator), "user.home": home}
	for option, value := range options.values {
		if strings.ContainsRune(value, '\uFFFD') {
			return fmt.Errorf("option %s is not valid UTF-8", quoteIfPlain(option))
		}
		options.values[option] = systemPropertyPattern.ReplaceAllStringFunc(value, func(reference string) string {
			name := reference[len("${") : len(reference)-1]
			expansion := cmp.Or(getSystemProperty(name), builtIns[name])
			if expansion == "" {
				err = fmt.Errorf("option %s refers to a system property that no -D in KAFKA_OPTS defines", quoteIfPlain(option))
			}
			return expansion
		})
	}
	return err
}
