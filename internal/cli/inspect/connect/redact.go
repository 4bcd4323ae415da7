package connect

import (
	"slices"
	"strings"
)

// redactor collects the secrets of a connection.
type redactor struct{ secrets []string }

// addSecret registers secret, and returns it.
func (r *redactor) addSecret(secret string) string {
	if secret != "" {
		r.secrets = append(r.secrets, secret)
		// Longest first, because one secret may contain another.
		slices.SortFunc(r.secrets, func(a, b string) int { return len(b) - len(a) })
	}
	return secret
}

// RedactError removes the secrets from err's text. A server can echo rejected credentials.
func (r *redactor) RedactError(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return redactedError{text, err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
