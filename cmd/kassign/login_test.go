package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/cli/inspect"
)

const plainProperties = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"

// newPasswordRecorder accepts any PLAIN login. Its result inspects with the properties, and
// returns the password that was sent.
func newPasswordRecorder(t *testing.T) func(properties string) string {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	var lastLogin atomic.Pointer[string]
	c.stubSASL(t, "PLAIN", "", func(login string) bool { lastLogin.Store(&login); return true })
	return func(properties string) string {
		requireSuccess(t, c.buildInspectArgs("billing", writePropertiesFlag(t, plainProperties+properties))...)
		return strings.TrimPrefix(*lastLogin.Load(), "\x00u\x00")
	}
}

func TestPropertiesAndJAASAreLexedAsInJava(t *testing.T) {
	recordPassword := newPasswordRecorder(t)
	for options, expected := range map[string]string{
		`password="p"; // password="old";`:            "p",
		`/* password="old" */ password="p" /* ; */;`:  "p",
		`password="p"; / a single slash comments too`: "p",
		`password="a//b/*c*/";`:                       "a//b/*c*/",
		`password="a\\tb";`:                           "a\tb",
		`password="\\101\\1012\\477";`:                "AA2'7",
		`password="a\\\\b\\qc\\u0041";`:               `a\bqcu0041`,
		`password='a"b\\'';`:                          `a"b'`,
		`password = word-1.x_$ ;`:                     "word-1.x_$",
		`password="old" "password"="p";`:              "p",
		`password=";";`:                               ";",
		"password=\"caf\xe9\";":                       "café",
		`password="café";`:                            "cafÃ©",
		`password="\u00e9\ud83d\ude00";`:              "é😀",
		"password=\"a\\\r\n   b\";\r":                 "ab",
		`password="${user.home}";`:                    "${user.home}",
	} {
		assert.Equal(t, expected, recordPassword(`sasl.jaas.config=PlainLoginModule REQUIRED username="u" `+options), options)
	}
	assert.Equal(t, `é\t`, recordPassword("sasl.username=u\nsasl.password=é\\t"), "librdkafka has no escapes")
}

func TestJAASFileInKafkaOpts(t *testing.T) {
	recordPassword := newPasswordRecorder(t)
	path := writeTempFile(t, `// A broker's file has other sections.
KafkaServer { PlainLoginModule required username="admin" password="other"; };
KafkaClient {
    /* password="old"
       was rotated */
    org.apache.kafka.common.security.plain.PlainLoginModule required
    username="u" // the reader
    password="é\t${suffix}";
};`)
	for _, value := range []string{path, "=" + path, "file:" + path, "file://" + path} {
		t.Setenv("KAFKA_OPTS", "-Xmx1g -Djava.security.auth.login.config=absent -Dsuffix=1 -Djava.security.auth.login.config="+value)
		assert.Equal(t, "é\t1", recordPassword(""))
	}
	assert.Equal(t, "p", recordPassword(`sasl.jaas.config=M required username=u password=p;`), "the property takes precedence")

	args := newFakeCluster(t).buildInspectArgs("billing", "--sasl=plain")
	for content, expected := range map[string]string{
		`KafkaServer { M required username=u password=secret; };`:     "KafkaClient section",
		`KafkaClient { M required username=u password=secret };`:      "must read: KafkaClient {",
		`KafkaClient { M required username=u password=secret;`:        "must read: KafkaClient {",
		`M required username=u password=secret;`:                      "must read: KafkaClient {",
		`KafkaClient { M required username=u password="${secret}"; }`: `option "password" refers to a system property`,
		"KafkaClient { M required password=\"secret\xe9\"; };":        "not valid UTF-8",
	} {
		t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config="+writeTempFile(t, content))
		assert.NotContains(t, assertFailure(t, expected, args...).stderr, "secret")
	}
	t.Setenv("KAFKA_OPTS", "-Djava.security.auth.login.config=absent.conf")
	assertFailure(t, `"absent.conf" in KAFKA_OPTS: no such file`, args...)
}

func TestSecurityKeysWithoutEffectAreNamed(t *testing.T) {
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	c.stubSASL(t, "PLAIN", "", func(login string) bool { return strings.HasSuffix(login, "right-secret") })
	buildArgs := func(password string) []string {
		return c.buildInspectArgs("billing", writePropertiesFlag(t, plainProperties, "acks=all", "ssl.crl.location=secret", "sasl.login.class=secret",
			"sasl.jaas.config=M required username=u password="+password+" serviceName=secret;"))
	}
	warnings := strings.Join(runAndDecodeJSON[inspect.Inspection](t, buildArgs("right-secret")...).Warnings, "\n")
	for _, output := range []string{warnings, assertFailure(t, "SASL_AUTHENTICATION_FAILED", buildArgs("wrong-secret")...).stderr} {
		assert.Regexp(t, `(?s)"sasl.login.class" has no effect.*"ssl.crl.location" has no effect.*"serviceName" has no effect`, output)
		assert.NotRegexp(t, "secret|acks", output)
	}
	assertFailure(t, "read as ISO-8859-1", buildArgs("é")...)
}

func TestOAuthClientCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "app" || secret != "right-secret" || r.FormValue("scope") != "kafka" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client", "error_description": "wrong-secret"}`)
			return
		}
		fmt.Fprint(w, `{"access_token": "token-secret"}`)
	}))
	defer server.Close()
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	c.stubSASL(t, "OAUTHBEARER", "", func(login string) bool { return strings.Contains(login, "Bearer token-secret\x01") })
	buildArgs := func(properties string) []string {
		return c.buildInspectArgs("billing", writePropertiesFlag(t, "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER", properties))
	}
	endpoint := "sasl.oauthbearer.token.endpoint.url=" + server.URL + "\n"
	for _, properties := range []string{
		endpoint + "sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler\nsasl.jaas.config=M required clientId=app clientSecret=right-secret scope=kafka;",
		endpoint + "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=app\nsasl.oauthbearer.client.secret=right-secret\nsasl.oauthbearer.scope=kafka",
		`sasl.jaas.config=M required oauth.token.endpoint.uri="` + server.URL + `" oauth.client.id=app oauth.client.secret=right-secret oauth.scope=kafka;`,
		"sasl.oauthbearer.token.endpoint.url=file:" + writeTempFile(t, "token-secret\n"),
	} {
		assert.NotRegexp(t, "secret|Warning", requireSuccess(t, buildArgs(properties)...))
	}
	result := assertFailure(t, "401 Unauthorized invalid_client", buildArgs(endpoint+"sasl.jaas.config=M required clientId=app clientSecret=wrong-secret;")...)
	assert.NotContains(t, result.stderr, "secret")
}

func TestMSKIAMProfileAndRole(t *testing.T) {
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeTempFile(t, `[ops]
aws_access_key_id=reader
aws_secret_access_key=right-secret
aws_session_token=session-secret
[base]
aws_access_key_id=base
aws_secret_access_key=base-secret`))
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Authorization"), "Credential=base/")
		assert.Equal(t, []string{"arn:aws:iam::123456789012:role/ops", "id-7"}, []string{r.FormValue("RoleArn"), r.FormValue("ExternalId")})
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>reader</AccessKeyId><SecretAccessKey>right-secret</SecretAccessKey>
<SessionToken>session-secret</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", sts.URL)
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	c.stubSASL(t, "AWS_MSK_IAM", "{}", func(login string) bool { return isValidMSKSignature(login, "right-secret", "session-secret") })
	buildArgs := func(options string) []string {
		return c.buildInspectArgs("billing", writePropertiesFlag(t, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=AWS_MSK_IAM",
			"sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler", "sasl.jaas.config=IAMLoginModule required "+options+";"))
	}
	const role = ` awsRoleArn="arn:aws:iam::123456789012:role/ops" awsRoleExternalId=id-7 awsStsRegion=eu-west-1`
	for _, options := range []string{"awsProfileName=ops", "awsProfileName=base" + role, "awsRoleAccessKeyId=base awsRoleSecretAccessKey=base-secret" + role} {
		assert.NotRegexp(t, "secret|Warning", requireSuccess(t, buildArgs(options)...))
	}
	assertFailure(t, "define the profile", buildArgs("awsProfileName=absent")...)
}

func TestMSKIAMOverOAuthBearer(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "reader")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "right-secret")
	c := newFakeCluster(t).stubGroups(newSkewedGroup())
	var lastLogin atomic.Pointer[string]
	c.stubSASL(t, "OAUTHBEARER", "", func(login string) bool { lastLogin.Store(&login); return true })
	const handler = ".callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler"
	args := c.buildInspectArgs("billing", writePropertiesFlag(t, "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=OAUTHBEARER",
		"sasl.jaas.config=OAuthBearerLoginModule required;", "sasl.login"+handler, "sasl.client"+handler))
	assertFailure(t, "set AWS_REGION", args...)

	t.Setenv("AWS_REGION", "eu-west-1")
	assert.NotContains(t, requireSuccess(t, args...), "Warning")
	token := strings.Trim(strings.TrimPrefix(*lastLogin.Load(), "n,,\x01auth=Bearer "), "\x01")
	signedURL, err := url.Parse(string(mustSucceed(base64.RawURLEncoding.DecodeString(token))))
	require.NoError(t, err)
	assert.Equal(t, "kafka-cluster:Connect", signedURL.Query().Get("Action"))
	assert.Regexp(t, `^reader/\d+/eu-west-1/kafka-cluster/`, signedURL.Query().Get("X-Amz-Credential"))
}
