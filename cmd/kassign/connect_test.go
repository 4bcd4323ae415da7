package main

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kassign/kassign/internal/cli/inspect/connect"
)

// newLoopbackCertificate returns a self-signed certificate for 127.0.0.1, and the path of a
// PEM file with the certificate and its key.
func newLoopbackCertificate(t *testing.T) (*tls.Config, string) {
	return newSelfSignedCertificate(t, net.IPv4(127, 0, 0, 1))
}

func newSelfSignedCertificate(t *testing.T, address net.IP) (*tls.Config, string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{address},
		IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	path := filepath.Join(t.TempDir(), "loopback.pem")
	require.NoError(t, os.WriteFile(path, both, 0o600))

	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}, ClientCAs: x509.NewCertPool()}
	require.True(t, config.ClientCAs.AppendCertsFromPEM(both))
	return config, path
}

func TestTLS(t *testing.T) {
	config, path := newLoopbackCertificate(t)
	c := newFakeCluster(t, kfake.TLS(config)).stubGroups(newSkewedGroup())
	requireSuccess(t, c.buildInspectArgs("billing", "--tls-ca", path)...)
	assertFailure(t, "certificate", c.buildInspectArgs("billing", "--tls")...)
	assertFailure(t, "TLS", c.buildInspectArgs("billing")...)
	assertFailure(t, "holds no PEM certificate", c.buildInspectArgs("billing", "--tls-ca", "main.go")...)
}

func TestMutualTLS(t *testing.T) {
	config, path := newLoopbackCertificate(t)
	config.ClientAuth = tls.RequireAndVerifyClientCert
	c := newFakeCluster(t, kfake.TLS(config)).stubGroups(newSkewedGroup())
	requireSuccess(t, c.buildInspectArgs("billing", "--tls-ca", path, "--tls-cert", path, "--tls-key", path)...)
	assertFailure(t, "connecting to", c.buildInspectArgs("billing", "--tls-ca", path)...)
	assertFailure(t, "tls-key", c.buildInspectArgs("billing", "--tls-cert", path)...)
}

func TestSASL(t *testing.T) {
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			c := newFakeCluster(t, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "reader", "right-secret"))
			args := c.stubGroups(newSkewedGroup()).buildInspectArgs("billing", "--sasl", mechanism)
			t.Setenv(connect.UserVariable, "reader")
			t.Setenv(connect.PasswordVariable, "right-secret")
			assert.NotContains(t, requireSuccess(t, args...), "secret")
			assertFailure(t, "SASL", c.buildInspectArgs("billing")...)

			t.Setenv(connect.PasswordVariable, "wrong-secret")
			assert.NotContains(t, assertFailure(t, "password", args...).stderr, "secret")
			t.Setenv(connect.PasswordVariable, "")
			assertFailure(t, connect.PasswordVariable, args...)
		})
	}
}

func TestUnreachableBrokers(t *testing.T) {
	unresponsive, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := fakeCluster{address: unresponsive.Addr().String()}
	assertFailure(t, "no response within 200ms", c.buildInspectArgs("billing", "--timeout=200ms")...)
	assertFailure(t, `--sasl is "kerberos"`, c.buildInspectArgs("billing", "--sasl=kerberos")...)
	require.NoError(t, unresponsive.Close())
	assertFailure(t, "refused", c.buildInspectArgs("billing")...)
}

func TestBrokersFromEnvironment(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	t.Setenv(connect.BrokersVariable, "")
	assertFailure(t, "no brokers", "inspect", "billing")
	t.Setenv(connect.BrokersVariable, " PLAINTEXT://"+c.address+", "+c.address+",")
	requireSuccess(t, "inspect", "billing")
	assertFailure(t, "--brokers needs addresses", "inspect", "billing", "--brokers=")

	t.Setenv(connect.BrokersVariable, "user:secret@"+c.address)
	assert.NotContains(t, assertFailure(t, "KASSIGN_BROKERS needs addresses", "inspect", "billing").stderr, "secret")
	requireSuccess(t, c.buildInspectArgs("billing")...)
	requireSuccess(t, "inspect", "billing", writePropertiesFlag(t, "bootstrap.servers="+c.address))
}

func writePropertiesFlag(t *testing.T, lines ...string) string {
	path := filepath.Join(t.TempDir(), "client.properties")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return "--command-config=" + path
}

func TestPropertiesConfigureTLSAndSASL(t *testing.T) {
	const password = `p${a}"ss; é=`
	config, path := newLoopbackCertificate(t)
	config.ClientAuth = tls.RequireAndVerifyClientCert
	c := newFakeCluster(t, kfake.TLS(config), kfake.EnableSASL(), kfake.Superuser("PLAIN", "reader", password), kfake.Superuser("SCRAM-SHA-512", "reader", password)).stubGroups(newSkewedGroup())
	both, err := os.ReadFile(path)
	require.NoError(t, err)
	inline := strings.ReplaceAll(strings.TrimSpace(string(both)), "\n", " \\\n  ")
	stores := "ssl.truststore.type=PEM\nssl.truststore.location=" + path + "\nssl.keystore.type=PEM\nssl.keystore.location=" + path
	jaas := `sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    username='reader' \
    password="p${a}\\"ss; \u00e9=";`
	java := "security.protocol = sasl_ssl \nsasl.mechanism: SCRAM-SHA-512\n" + jaas + "\n"

	for name, text := range map[string]string{
		"files":      java + stores,
		"Windows":    "\uFEFF" + strings.ReplaceAll(java+stores, "\n", "\r\n"),
		"Latin-1":    "# caf\xe9\n" + java + stores,
		"inline":     java + "ssl.truststore.certificates=" + inline + "\nssl.keystore.key=" + inline + "\nssl.keystore.certificate.chain=" + inline,
		"librdkafka": "security.protocol=SASL_SSL\nsasl.mechanisms=PLAIN\nsasl.username=reader\nsasl.password=" + password + "\nssl.ca.location=" + path + "\nssl.certificate.location=" + path + "\nssl.key.location=" + path,
	} {
		t.Run(name, func(t *testing.T) { requireSuccess(t, c.buildInspectArgs("billing", writePropertiesFlag(t, text))...) })
	}
	requireSuccess(t, c.buildInspectArgs("billing", writePropertiesFlag(t, java, "sasl.mechanism=GSSAPI", "ssl.truststore.location=absent.jks"),
		"--sasl=plain", "--tls-ca", path, "--tls-cert", path, "--tls-key", path)...)
}

func TestDisabledHostnameVerificationStillVerifiesChain(t *testing.T) {
	config, path := newSelfSignedCertificate(t, net.IPv4(127, 0, 0, 2))
	_, otherCAPath := newLoopbackCertificate(t)
	args := newFakeCluster(t, kfake.TLS(config)).stubGroups(newSkewedGroup()).buildInspectArgs
	const anyHost = "ssl.endpoint.identification.algorithm="
	assertFailure(t, "not 127.0.0.1", args("billing", writePropertiesFlag(t, "security.protocol=SSL", "ssl.truststore.location="+path))...)
	requireSuccess(t, args("billing", writePropertiesFlag(t, "security.protocol=SSL", "ssl.truststore.location="+path, anyHost))...)
	assertFailure(t, "unknown authority", args("billing", writePropertiesFlag(t, "security.protocol=SSL", "ssl.truststore.location="+otherCAPath, anyHost))...)
}

func TestCertificateVerificationCanBeDisabled(t *testing.T) {
	config, _ := newLoopbackCertificate(t)
	buildArgs := newFakeCluster(t, kfake.TLS(config)).stubGroups(newSkewedGroup()).buildInspectArgs
	const properties = "security.protocol=SSL\nenable.ssl.certificate.verification="
	assert.Contains(t, requireSuccess(t, buildArgs("billing", writePropertiesFlag(t, properties+"false"))...), "Warning: enable.ssl.certificate.verification is false")
	assertFailure(t, "unknown authority", buildArgs("billing", writePropertiesFlag(t, properties+"true"))...)
}

func TestTLSVersionsAndDefaultTruststore(t *testing.T) {
	config, path := newLoopbackCertificate(t)
	config.MaxVersion = tls.VersionTLS12
	buildArgs := newFakeCluster(t, kfake.TLS(config)).stubGroups(newSkewedGroup()).buildInspectArgs
	t.Setenv("KAFKA_OPTS", "-Djavax.net.ssl.trustStore="+path)
	requireSuccess(t, buildArgs("billing", writePropertiesFlag(t, "security.protocol=SSL", "ssl.protocol=TLSv1.2"))...)
	assertFailure(t, "protocol version", buildArgs("billing", writePropertiesFlag(t, "security.protocol=SSL", "ssl.enabled.protocols=TLSv1.3"))...)
}

func TestInvalidPropertiesReportCauseWithoutSecrets(t *testing.T) {
	t.Setenv(connect.TokenVariable, "")
	const ssl, sasl = "security.protocol=SSL\n", "security.protocol=SASL_PLAINTEXT\n"
	const plain = sasl + "sasl.mechanism=PLAIN\nsasl.jaas.config=PlainLoginModule required "
	c := newFakeCluster(t)
	for text, expected := range map[string]string{
		ssl + "ssl.truststore.location=main.go\nssl.truststore.password=secret":                                 "is not a JKS or PKCS12 store",
		ssl + "ssl.keystore.location=absent.pem":                                                                `ssl.keystore.location: "absent.pem": no such file`,
		ssl + "ssl.keystore.location=absent.pem\\\nssl.key.password=secret":                                     "stray backslash",
		ssl + "ssl.keystore.key=secret":                                                                         "needs both a certificate and its key",
		ssl + "ssl.keystore.certificate.chain=x\nssl.keystore.key=-----BEGIN ENCRYPTED PRIVATE KEY----- secret": "encrypted key",
		sasl:                                "Kerberos",
		sasl + "sasl.mechanism=GSSAPI":      `sasl.mechanism is "GSSAPI"`,
		sasl + "sasl.mechanism=OAUTHBEARER": connect.TokenVariable,
		sasl + `sasl.mechanism=AWS_MSK_IAM` + "\n" + `sasl.jaas.config=IAMLoginModule required awsProfileName="p";`: "awsProfileName",
		plain + `username="u" password="secret"`:                         "semicolon",
		plain + "username=\"u\"\npassword=\"secret\";":                   "backslash",
		plain + `username=“u” password=“secret”;`:                        "straight quotes",
		plain + `username="u" password="secret"; M required;`:            "one login module",
		ssl + "ssl.enabled.protocols=TLSv1.1":                            "must allow TLSv1.2",
		plain + `password="${file:secret}";` + "\nconfig.providers=file": "config provider",
		"security.protocol=TLS":                                          `security.protocol is "TLS"`,
		"security.protocol=SSL sasl.password=secret":                     "security.protocol is something else",
		"a=b\n=secret":               "line 2",
		"a\x00=\x00":                 "not text",
		strings.Repeat("#", 1<<20+1): "larger than the limit",
	} {
		assert.NotContains(t, assertFailure(t, expected, c.buildInspectArgs("billing", writePropertiesFlag(t, text))...).stderr, "secret")
	}
}

// stubSASL expects mechanism and validates credentials with accept. It echoes rejected
// credentials in the error message.
func (c fakeCluster) stubSASL(t *testing.T, mechanism string, reply string, accept func(login string) bool) {
	c.ControlKey(kmsg.SASLHandshake.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		assert.Equal(t, mechanism, request.(*kmsg.SASLHandshakeRequest).Mechanism)
		return request.ResponseKind(), nil, true
	})
	c.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		login, response := string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		if response.SASLAuthBytes = []byte(reply); !accept(login) {
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("refused "+login)
		}
		return response, nil, true
	})
}

func TestOAuthBearer(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	c.stubSASL(t, "OAUTHBEARER", "", func(login string) bool { return login == "n,,\x01auth=Bearer right-secret\x01pool=7\x01\x01" })
	file := writePropertiesFlag(t, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=OAUTHBEARER", `sasl.jaas.config=OAuthBearerLoginModule required extension_pool="7";`)
	t.Setenv(connect.TokenVariable, "right-secret\n")
	requireSuccess(t, c.buildInspectArgs("billing", file)...)

	t.Setenv(connect.TokenVariable, "wrong-secret")
	assert.NotContains(t, assertFailure(t, "Bearer [hidden]", c.buildInspectArgs("billing", "--sasl=oauthbearer")...).stderr, "secret")
}

// isValidMSKSignature checks an AWS Signature Version 4 login, as MSK would.
func isValidMSKSignature(login, secretKey, sessionToken string) bool {
	var fields map[string]string
	if json.Unmarshal([]byte(login), &fields) != nil || fields["x-amz-security-token"] != sessionToken {
		return false
	}
	query := url.Values{}
	for _, name := range []string{"Action", "X-Amz-Algorithm", "X-Amz-Credential", "X-Amz-Date", "X-Amz-Expires", "X-Amz-Security-Token", "X-Amz-SignedHeaders"} {
		query.Set(name, fields[strings.ToLower(name)])
	}
	request := fmt.Sprintf("GET\n/\n%s\nhost:%s\n\nhost\n%x", query.Encode(), fields["host"], sha256.Sum256(nil))
	scope, known := strings.CutPrefix(fields["x-amz-credential"], "reader/")
	signed := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", fields["x-amz-date"], scope, sha256.Sum256([]byte(request)))
	key := []byte("AWS4" + secretKey)
	for _, part := range append(strings.Split(scope, "/"), signed) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return known && hex.EncodeToString(key) == fields["x-amz-signature"]
}

func TestMSKIAM(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	c.stubSASL(t, "AWS_MSK_IAM", "{}", func(login string) bool { return isValidMSKSignature(login, "right-secret", "session-secret") })
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "reader")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "right-secret")
	t.Setenv("AWS_SESSION_TOKEN", "session-secret")
	args := c.buildInspectArgs("billing", "--sasl=aws-msk-iam")
	requireSuccess(t, args...)
	requireSuccess(t, c.buildInspectArgs("billing", writePropertiesFlag(t, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=AWS_MSK_IAM",
		"sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;"))...)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
	assert.NotContains(t, assertFailure(t, "SASL_AUTHENTICATION_FAILED", args...).stderr, "secret")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	assertFailure(t, "AWS_SECRET_ACCESS_KEY in the environment", args...)
}
