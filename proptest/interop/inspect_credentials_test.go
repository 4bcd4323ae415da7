//go:build interop

package interop

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kassign/kassign/internal/cli/inspect/connect"
)

// generateStoresScript uses the tools that vendors' instructions use.
const generateStoresScript = `set -e
keytool() { command keytool -J-XX:TieredStopAtLevel=1 -noprompt "$@"; }
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout ca.key -out ca.pem
for name in broker client; do
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=$name -CA ca.pem -CAkey ca.key -keyout $name.key -out $name.crt \
		-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false
	openssl pkcs12 -export -name $name -inkey $name.key -in $name.crt -certfile ca.pem -passout pass:store-secret -out $name.p12
done
for type in jks pkcs12; do
	keytool -importcert -alias ca -file ca.pem -storetype $type -keystore truststore.$type -storepass store-secret
done
keytool -importkeystore -srckeystore client.p12 -srcstorepass store-secret -srcalias client \
	-deststoretype jks -destkeystore client.jks -deststorepass store-secret -destkeypass key-secret
cp truststore.pkcs12 combined.p12
keytool -importkeystore -srckeystore client.p12 -srcstorepass store-secret -destkeystore combined.p12 -deststorepass store-secret
openssl pkcs8 -topk8 -in client.key -passout pass:key-secret | cat - client.crt >pbes2.pem
openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in client.key -passout pass:key-secret | cat - client.crt >3des.pem
`

// startSecureKafka starts a broker with a mutual TLS listener and a SASL/PLAIN listener.
func startSecureKafka(t *testing.T, directory string) (tlsAddress, saslAddress string) {
	addresses, err := findFreeAddresses(4)
	require.NoError(t, err)
	listeners := fmt.Sprintf("PLAINTEXT://%s,SSL://%s,SASL_PLAINTEXT://%s", addresses[0], addresses[1], addresses[2])
	b := &broker{address: addresses[0], directory: filepath.Join(directory, "broker")}
	t.Cleanup(kafkaCluster{b}.close)
	require.NoError(t, b.formatStorage(commonProperties+fmt.Sprintf(`node.id=1
process.roles=broker,controller
listeners=%[1]s,CONTROLLER://%[2]s
advertised.listeners=%[1]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT
controller.quorum.voters=1@%[2]s
log.dirs=%[3]s/broker/data
ssl.client.auth=required
ssl.keystore.location=%[3]s/broker.p12
ssl.keystore.password=store-secret
ssl.truststore.location=%[3]s/truststore.jks
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
	user_plain="p" user_escapes="a\u0009A" user_latin="\u00e9" user_bytes="\u00c3\u00a9" user_emoji="\ud83d\ude00";
`, listeners, addresses[3], directory)))
	require.NoError(t, b.start())
	return addresses[1], addresses[2]
}

func TestInspectConnectsWhereJavaDoes(t *testing.T) {
	directory := t.TempDir()
	generate := exec.CommandContext(t.Context(), "bash", "-c", generateStoresScript)
	generate.Dir = directory
	output, err := generate.CombinedOutput()
	require.NoError(t, err, string(output))
	tlsAddress, saslAddress := startSecureKafka(t, directory)

	const module = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	ssl, sasl := "bootstrap.servers="+tlsAddress+"\nsecurity.protocol=SSL\n", "bootstrap.servers="+saslAddress+"\nsecurity.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
	jaas := sasl + "sasl.jaas.config=" + module
	formatStore := func(kind, file, storeType, password string) string {
		properties := fmt.Sprintf("ssl.%s.location=%s\nssl.%[1]s.type=%[3]s\n", kind, filepath.Join(directory, file), storeType)
		if password != "" {
			properties += fmt.Sprintf("ssl.%s.password=%s\n", kind, password)
		}
		return properties
	}
	const storePassword, keyPassword = "store-secret", "ssl.key.password=key-secret\n"
	jksTruststore, pkcs12Keystore := formatStore("truststore", "truststore.jks", "JKS", storePassword), formatStore("keystore", "client.p12", "PKCS12", storePassword)
	tripleDESKey, err := os.ReadFile(filepath.Join(directory, "3des.pem"))
	require.NoError(t, err)
	inlinePEM := strings.ReplaceAll(strings.TrimSpace(string(tripleDESKey)), "\n", " \\\n")
	forms := map[string]string{
		"jks":                   ssl + jksTruststore + formatStore("keystore", "client.jks", "JKS", storePassword) + keyPassword,
		"jks-without-password":  ssl + formatStore("truststore", "truststore.jks", "JKS", "") + pkcs12Keystore,
		"pkcs12":                ssl + formatStore("truststore", "truststore.pkcs12", "PKCS12", storePassword) + pkcs12Keystore,
		"pkcs12-typed-as-jks":   ssl + formatStore("truststore", "truststore.pkcs12", "JKS", storePassword) + formatStore("keystore", "client.p12", "JKS", storePassword),
		"one-pkcs12-for-both":   ssl + formatStore("truststore", "combined.p12", "PKCS12", storePassword) + formatStore("keystore", "combined.p12", "PKCS12", storePassword),
		"pem-pbes2":             ssl + formatStore("truststore", "ca.pem", "PEM", "") + formatStore("keystore", "pbes2.pem", "PEM", "") + keyPassword,
		"pem-3des":              ssl + jksTruststore + formatStore("keystore", "3des.pem", "PEM", "") + keyPassword,
		"pem-inline":            ssl + jksTruststore + keyPassword + "ssl.keystore.type=PEM\nssl.keystore.key=" + inlinePEM + "\nssl.keystore.certificate.chain=" + inlinePEM,
		"jaas-comments":         jaas + `/* password="old" */ username=plain password='p'; // password="old";`,
		"jaas-escapes":          jaas + `username="escapes" password="a\\t\\101";`,
		"jaas-latin-1":          jaas + "username=\"latin\" password=\"\xe9\";",
		"jaas-utf-8-as-latin-1": jaas + `username="bytes" password="é";`,
		"jaas-surrogate-pair":   jaas + `username="emoji" password="\ud83d\ude00";`,
		"jaas-file":             sasl,
	}
	jaasPath := filepath.Join(directory, "jaas.conf")
	require.NoError(t, os.WriteFile(jaasPath, []byte("// UTF-8\nKafkaClient {\n"+module+"\nusername=\"${name}\" /* expanded */\npassword=\"é\";\n};\n"), 0o600))
	javaOptions := []string{"-Dname=latin", "-Djava.security.auth.login.config=" + jaasPath}
	t.Setenv("KAFKA_OPTS", strings.Join(javaOptions, " "))

	names := slices.Sorted(maps.Keys(forms))
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(directory, name+".properties"))
		require.NoError(t, os.WriteFile(paths[len(paths)-1], []byte(forms[name]), 0o600))
	}
	javaOutput, err := exec.CommandContext(t.Context(), "java", slices.Concat(javaOptions, []string{"-XX:TieredStopAtLevel=1", "-cp", javaClasspath, "Connect"}, paths)...).Output()
	require.NoError(t, err)
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			assert.Contains(t, string(javaOutput), paths[i]+" ok")
			client, err := connect.Open(t.Context(), connect.Options{ConfigFile: paths[i], Timeout: 30 * time.Second})
			require.NoError(t, err)
			client.Close()
			assert.Empty(t, client.Warnings)
		})
	}
}
