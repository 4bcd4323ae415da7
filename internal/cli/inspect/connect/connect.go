// Package connect opens the command's connection to a cluster, from flags, a
// client.properties file and the environment. No error that it returns holds a
// secret.
package connect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kassign/kassign/internal/contextcall"
)

// BrokersVariable is the environment variable that gives the brokers when neither
// a flag nor the file does.
const BrokersVariable = "KASSIGN_BROKERS"

// maxResponseBytes is franz-go's upper limit. Its default is too small for the description of
// a very large group.
const maxResponseBytes = 1 << 30

// Options holds the connection flags. Each field overrides ConfigFile.
type Options struct {
	Brokers []string
	// ConfigFile is a client.properties, as Kafka's own tools read.
	ConfigFile string
	// Timeout bounds each request.
	Timeout time.Duration
	// TLS is implied by any of the three files.
	TLS                       bool
	CAFile, CertFile, KeyFile string
	// SASL is empty, or one of Mechanisms.
	SASL string
}

// Client is an open connection. Send requests through [Client.SendRequest].
type Client struct {
	*kgo.Client
	redactor
	// Warnings name the security settings that have no effect or disable verification.
	Warnings []string
	timeout  time.Duration
}

// connector resolves Options into a client configuration.
type connector struct {
	Options
	redactor
	// file holds the properties of ConfigFile, and login the options of the JAAS module.
	file, login settings
	warnings    []string
}

// Open connects, and returns once a broker has responded.
func Open(ctx context.Context, o Options) (*Client, error) {
	if o.Timeout <= 0 {
		return nil, fmt.Errorf("--timeout is %v; it must be positive", o.Timeout)
	}
	file, err := readProperties(o.ConfigFile)
	if err != nil {
		return nil, fmt.Errorf("--command-config: %w", err)
	}
	c := &connector{Options: o, file: file, login: newSettings()}
	brokers, err := o.resolveBrokers(file)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := c.buildTLSConfig()
	if err != nil {
		return nil, err
	}
	loginCtx, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	mechanism, err := c.buildMechanism(loginCtx, brokers)
	if err != nil {
		return nil, c.RedactError(err)
	}
	c.addUnreadKeyWarnings()
	options := []kgo.Opt{
		kgo.SeedBrokers(brokers...), kgo.ClientID("kassign"), kgo.DisableClientMetrics(),
		kgo.DialTLSConfig(tlsConfig), kgo.BrokerMaxReadBytes(maxResponseBytes),
		// These expire before the request timeout, so that their error is the one reported.
		kgo.DialTimeout(o.Timeout / 2), kgo.RetryTimeout(o.Timeout / 2), kgo.RequestTimeoutOverhead(min(max(o.Timeout, time.Second), 15*time.Minute)),
	}
	if mechanism != nil {
		options = append(options, kgo.SASL(mechanism))
	}
	client := &Client{redactor: c.redactor, Warnings: c.warnings, timeout: o.Timeout}
	if client.Client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	// Unlike other requests, a ping is not retried, so its error is the cause.
	if _, err = client.SendRequest(ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, client.Ping(ctx) }); err != nil {
		client.Close()
		if mechanism != nil && errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w; the broker closed the connection, so check the SASL mechanism, user and password", err)
		}
		if strings.ContainsFunc(file.values["sasl.jaas.config"], func(r rune) bool { return r >= utf8.RuneSelf }) {
			c.warnings = append(c.warnings, `sasl.jaas.config is read as ISO-8859-1, as in Java, so write other characters as \uXXXX`)
		}
		for _, warning := range c.warnings {
			err = fmt.Errorf("%w; %s", err, warning)
		}
		return nil, fmt.Errorf("connecting to %v: %w", brokers, err)
	}
	return client, nil
}

func (c *connector) addUnreadKeyWarnings() {
	const format = "the %s %s has no effect: kassign does not support it, or the protocol, mechanism or a flag excludes it"
	for _, key := range c.file.listUnreadKeys() {
		if securityKeyPattern.MatchString(key) {
			c.warnings = append(c.warnings, fmt.Sprintf(format, "property", quoteIfPlain(key)))
		}
	}
	for _, option := range c.login.listUnreadKeys() {
		c.warnings = append(c.warnings, fmt.Sprintf(format, "JAAS option", quoteIfPlain(option)))
	}
}

// addressPattern is HOST or HOST:PORT, after the listener name that Kafka's tools allow.
var addressPattern = regexp.MustCompile(`^(?:[\w-]+://)?((?:[\w.%-]+|\[[\w:.%]+\]|[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:]*)(?::\d+)?)$`)

func (o Options) resolveBrokers(file settings) ([]string, error) {
	source, list := "--brokers", strings.Join(o.Brokers, ",")
	if o.Brokers == nil {
		source, list = "bootstrap.servers", file.getValue("bootstrap.servers")
		if list == "" {
			source, list = BrokersVariable, os.Getenv(BrokersVariable)
		}
		// kgo would fall back on a default host.
		if list == "" {
			return nil, fmt.Errorf("no brokers: give --brokers, or bootstrap.servers in --command-config, or set %s", BrokersVariable)
		}
	}
	var brokers []string
	for entry := range strings.SplitSeq(strings.TrimRight(list, ", "), ",") {
		address := addressPattern.FindStringSubmatch(strings.TrimSpace(entry))
		if address == nil {
			// The entry is not quoted, since it may be a URL with a password.
			return nil, fmt.Errorf("%s needs addresses as HOST:PORT, separated by commas; entry %d is invalid", source, len(brokers)+1)
		}
		brokers = append(brokers, address[1])
	}
	return brokers, nil
}

// SendRequest calls request under the timeout, and returns on time even if the client is
// blocked on a broker's first response.
func (c *Client) SendRequest[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("no response within %v (see --timeout)", c.timeout))
	defer cancel()
	response, err := contextcall.Call(ctx, func() (T, error) { return request(ctx) })
	if err != nil && ctx.Err() != nil {
		return response, context.Cause(ctx)
	}
	return response, c.RedactError(err)
}
