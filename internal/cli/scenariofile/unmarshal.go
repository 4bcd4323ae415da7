package scenariofile

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/kassign/kassign/coordcore/sim"
)

// maxNameCount bounds a list of names. It allows a distinct rack for every partition and consumer.
const maxNameCount = sim.MaxPartitions + sim.MaxConsumers

// unmarshalDocument decodes the valid JSON text. It checks the version first, since a
// later version may have unknown keys.
func unmarshalDocument(text []byte) (*document, error) {
	options := json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.WithUnmarshalers(newUnmarshalers()))
	var header struct {
		Version *int `json:"version"`
	}
	if err := json.Unmarshal(text, &header, options, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, err
	}
	if header.Version != nil && *header.Version != Version {
		return nil, newFieldError("version", "is %d; this release reads version %d", *header.Version, Version)
	}
	doc := &document{Timing: timing(sim.DefaultTiming())}
	return doc, json.Unmarshal(text, doc, options, json.RejectUnknownMembers(true))
}

// newUnmarshalers returns the format's rules for values. Null is rejected because it would
// decode to zero, and "machines: 0" selects all machines. A list of large elements is
// bounded while it is decoded, since it takes far more memory than file space.
func newUnmarshalers() *json.Unmarshalers {
	consumerCount := 0
	return json.JoinUnmarshalers(
		json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ any) error {
			if decoder.PeekKind() == 'n' {
				return errors.New("has no value; give one or remove the key")
			}
			return errors.ErrUnsupported // selects the next unmarshaler
		}),
		json.UnmarshalFromFunc(func(*jsontext.Decoder, *consumer) error {
			if consumerCount++; consumerCount > sim.MaxConsumers {
				return fmt.Errorf("there are more than the limit of %d consumers", sim.MaxConsumers)
			}
			return errors.ErrUnsupported
		}),
		limitListLength[topic](sim.MaxTopics), limitListLength[machine](sim.MaxMachines),
		limitListLength[step](sim.MaxBatches), limitListLength[string](maxNameCount),
		newScalarUnmarshaler("a name", func(text string) (string, error) { return text, nil }),
		newScalarUnmarshaler(integerSyntax, parseInteger[int]), newScalarUnmarshaler(integerSyntax, parseInteger[int32]),
		newScalarUnmarshaler("a number, such as 1200 or 0.5", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }),
		newScalarUnmarshaler("a time with its unit, such as 500ms, 45s or 2m", time.ParseDuration),
		newScalarUnmarshaler("true or false", strconv.ParseBool),
	)
}

// limitListLength rejects a list of more than limit elements of type T.
func limitListLength[T topic | machine | step | string](limit int64) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *T) error {
		if kind, length := decoder.StackIndex(decoder.StackDepth()); kind == '[' && length >= limit {
			return fmt.Errorf("there are more than the limit of %d", limit)
		}
		return errors.ErrUnsupported
	})
}

// newScalarUnmarshaler parses a T from a scalar's text, quoted or not. expected describes
// the syntax in errors.
func newScalarUnmarshaler[T any](expected string, parse func(string) (T, error)) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, value *T) error {
		if kind := decoder.PeekKind(); kind == '[' || kind == '{' {
			return fmt.Errorf("it must be %s", expected)
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		if *value, err = parse(token.String()); err != nil {
			return fmt.Errorf("is %q; it must be %s", token.String(), expected)
		}
		return nil
	})
}

const integerSyntax = "a whole number in digits alone, under 2 billion"

func parseInteger[T int | int32](text string) (T, error) {
	value, err := strconv.ParseInt(text, 10, 32)
	return T(value), err
}
