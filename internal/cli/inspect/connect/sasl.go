package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// Credentials are environment variables and not flags, which other users can list.
const (
	UserVariable     = "KASSIGN_SASL_USER"
	PasswordVariable = "KASSIGN_SASL_PASSWORD"
	TokenVariable    = "KASSIGN_SASL_TOKEN"
)

const (
	plainName    = "plain"
	scram256Name = "scram-sha-256"
	scram512Name = "scram-sha-512"
	oauthName    = "oauthbearer"
	iamName      = "aws-msk-iam"

	loginHandlerKey  = "sasl.login.callback.handler.class"
	clientHandlerKey = "sasl.client.callback.handler.class"
)

// Mechanisms are the values of Options.SASL.
var Mechanisms = []string{plainName, scram256Name, scram512Name, oauthName, iamName}

// buildMechanism returns nil for a connection without SASL.
func (c *connector) buildMechanism(ctx context.Context, brokers []string) (_ sasl.Mechanism, err error) {
	source, name := "--sasl", c.SASL
	if name == "" {
		if !strings.HasPrefix(getSecurityProtocol(c.file), "SASL") {
			return nil, nil
		}
		source, name = "sasl.mechanism", c.file.getValue("sasl.mechanism", "sasl.mechanisms")
	}
	if property := c.file.getValue("sasl.jaas.config"); property != "" {
		c.login, err = parseJAASProperty(property)
	} else if cmp.Or(c.file.values["sasl.username"], os.Getenv(UserVariable), os.Getenv(TokenVariable)) == "" {
		c.login, err = readJAASFile()
	}
	if err != nil {
		return nil, err
	}
	supported := strings.Join(Mechanisms, ", ")
	switch kind := strings.ReplaceAll(strings.ToLower(name), "_", "-"); kind {
	case plainName, scram256Name, scram512Name:
		return c.newPasswordMechanism(kind)
	case oauthName:
		return c.newOAuthMechanism(ctx, brokers)
	case iamName:
		return c.newIAMMechanism(ctx)
	case "":
		return nil, fmt.Errorf("sasl.mechanism is not set, which means Kerberos (GSSAPI); the supported ones are %s", supported)
	}
	return nil, fmt.Errorf("%s is %s; the supported ones are %s", source, quoteIfPlain(name), supported)
}

func (c *connector) newPasswordMechanism(kind string) (sasl.Mechanism, error) {
	user := cmp.Or(c.login.getValue("username"), c.file.getValue("sasl.username"), os.Getenv(UserVariable))
	password := c.addSecret(cmp.Or(c.login.getValue("password"), c.file.getValue("sasl.password"), os.Getenv(PasswordVariable)))
	if user == "" || password == "" {
		return nil, fmt.Errorf("SASL needs %s and %s in the environment, or a username and password in sasl.jaas.config or in the KafkaClient section of the JAAS file in KAFKA_OPTS", UserVariable, PasswordVariable)
	}
	if kind == plainName {
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	}
	auth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(c.login.getValue("tokenauth"), "true")}
	if kind == scram256Name {
		return auth.AsSha256Mechanism(), nil
	}
	return auth.AsSha512Mechanism(), nil
}

func (c *connector) newOAuthMechanism(ctx context.Context, brokers []string) (_ sasl.Mechanism, err error) {
	auth := oauth.Auth{Token: os.Getenv(TokenVariable), Extensions: map[string]string{}}
	switch {
	case auth.Token != "":
	case c.acceptHandler("IAMOAuthBearerLoginCallbackHandler"):
		auth.Token, err = c.signIAMToken(ctx, brokers)
	default:
		auth.Token, err = c.fetchOAuthToken(ctx)
	}
	if err != nil {
		return nil, err
	}
	auth.Token = c.addSecret(strings.TrimSpace(auth.Token))
	for option := range c.login.values {
		if extension, found := strings.CutPrefix(option, "extension_"); found {
			auth.Extensions[extension] = c.login.getValue(option)
		}
	}
	return auth.AsMechanism(), nil
}

// acceptHandler reports whether a callback handler property names the Java class, and marks it as read.
func (c *connector) acceptHandler(className string) (found bool) {
	for _, key := range []string{loginHandlerKey, clientHandlerKey} {
		if strings.HasSuffix(c.file.values[key], "."+className) {
			found, c.file.isRead[key] = true, true
		}
	}
	return found
}

// fetchOAuthToken runs the client credentials grant, as configured for Kafka, librdkafka or Strimzi.
func (c *connector) fetchOAuthToken(ctx context.Context) (string, error) {
	const urlKey = "sasl.oauthbearer.token.endpoint.url"
	c.acceptHandler("OAuthBearerLoginCallbackHandler")
	c.acceptHandler("JaasClientOauthLoginCallbackHandler")
	c.file.getValue("sasl.oauthbearer.method") // librdkafka's "oidc" is implied by the URL
	grant := clientcredentials.Config{
		TokenURL:     cmp.Or(c.file.getValue(urlKey), c.login.getValue("oauth.token.endpoint.uri")),
		ClientID:     cmp.Or(c.file.getValue("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"), c.login.getValue("clientId", "oauth.client.id")),
		ClientSecret: c.addSecret(cmp.Or(c.file.getValue("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"), c.login.getValue("clientSecret", "oauth.client.secret"))),
		Scopes:       strings.Fields(cmp.Or(c.file.getValue("sasl.oauthbearer.scope"), c.login.getValue("scope", "oauth.scope"))),
	}
	if path, isFile := strings.CutPrefix(grant.TokenURL, "file:"); isFile {
		token, err := readFile(path)
		if err != nil {
			return "", fmt.Errorf("%s: %s: %w", urlKey, quoteIfPlain(path), err)
		}
		return string(token), nil
	}
	if grant.TokenURL == "" || grant.ClientID == "" || grant.ClientSecret == "" {
		return "", fmt.Errorf("OAUTHBEARER needs a token in %s, or %s with a clientId and clientSecret", TokenVariable, urlKey)
	}
	token, err := grant.Token(ctx)
	// The response body and the URL may contain secrets.
	if rejection, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return "", fmt.Errorf("%s: the server answered %s", urlKey, strings.TrimSpace(rejection.Response.Status+" "+rejection.ErrorCode))
	}
	if requestErr, ok := errors.AsType[*url.Error](err); ok {
		err = requestErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", urlKey, err)
	}
	return token.AccessToken, nil
}
