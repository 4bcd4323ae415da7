package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"go.step.sm/crypto/pemutil"
	"software.sslmate.com/src/go-pkcs12"
)

const storePassword, keyPassword = "store-secret", "key-secret"

// identity is a certificate for 127.0.0.1 and its private key.
type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// mustSucceed unwraps the result of a fixture encoder.
func mustSucceed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newIdentity is self-signed if issuer is nil.
func newIdentity(name string, issuer *identity) *identity {
	key := mustSucceed(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &identity{template, key}
	}
	der := mustSucceed(x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key))
	return &identity{mustSucceed(x509.ParseCertificate(der)), key}
}

func encodePEM(blockType string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}))
}

// encodeJKS stores root as a trusted entry and, unless chain is empty, the key of chain[0].
func encodeJKS(t *testing.T, keyPassword string, root *identity, chain ...*identity) string {
	jks := keystore.New()
	require.NoError(t, jks.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: root.certificate.Raw}}))
	if len(chain) > 0 {
		entry := keystore.PrivateKeyEntry{PrivateKey: mustSucceed(x509.MarshalPKCS8PrivateKey(chain[0].key))}
		for _, link := range chain {
			entry.CertificateChain = append(entry.CertificateChain, keystore.Certificate{Type: "X.509", Content: link.certificate.Raw})
		}
		require.NoError(t, jks.SetPrivateKeyEntry("client", entry, []byte(keyPassword)))
	}
	var encoded strings.Builder
	require.NoError(t, jks.Store(&encoded, []byte(storePassword)))
	return encoded.String()
}

// encryptWithSHA1And3DES extracts the EncryptedPrivateKeyInfo from a legacy PKCS12 store, in
// which only the key uses that algorithm.
func encryptWithSHA1And3DES(id *identity) []byte {
	store := mustSucceed(pkcs12.LegacyRC2.Encode(id.key, id.certificate, nil, keyPassword))
	oidIndex := bytes.Index(store, mustSucceed(asn1.Marshal(asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3})))
	const sequenceHeadersLength = 3 + 2
	var info asn1.RawValue
	mustSucceed(asn1.Unmarshal(store[oidIndex-sequenceHeadersLength:], &info))
	return info.FullBytes
}

func TestStoresAndEncryptedKeys(t *testing.T) {
	t.Parallel()
	root := newIdentity("root", nil)
	intermediate, broker := newIdentity("intermediate", root), newIdentity("broker", root)
	client := newIdentity("client", intermediate)
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{broker.certificate.Raw}, PrivateKey: broker.key}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	config.ClientCAs.AddCert(root.certificate)
	c := newFakeCluster(t, kfake.TLS(config)).stubGroups(newSkewedGroup())

	keyDER := mustSucceed(x509.MarshalPKCS8PrivateKey(client.key))
	chainPEM := encodePEM("CERTIFICATE", client.certificate.Raw) + encodePEM("CERTIFICATE", intermediate.certificate.Raw)
	pbes2PEM := string(pem.EncodeToMemory(mustSucceed(pemutil.EncryptPKCS8PrivateKey(rand.Reader, keyDER, []byte(keyPassword), x509.PEMCipherAES256))))
	legacyPEM := string(pem.EncodeToMemory(mustSucceed(pemutil.Serialize(client.key, pemutil.WithPassword([]byte(keyPassword))))))
	require.Contains(t, legacyPEM, "Proc-Type")
	tripleDESPEM := encodePEM("ENCRYPTED PRIVATE KEY", encryptWithSHA1And3DES(client))
	joinLines := strings.NewReplacer("\n", " \\\n ").Replace
	encodePKCS12 := func(encoder *pkcs12.Encoder, first *identity, others ...*x509.Certificate) string {
		return string(mustSucceed(encoder.Encode(client.key, first.certificate, others, storePassword)))
	}
	jksTruststore, jksKeystore := encodeJKS(t, "", root), encodeJKS(t, keyPassword, root, client, intermediate)
	pkcs12Truststore := string(mustSucceed(pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{root.certificate}, storePassword)))
	pkcs12Keystore := encodePKCS12(pkcs12.Modern, client, intermediate.certificate, root.certificate)

	formatTruststore := func(content, password string) string {
		return "\nssl.truststore.location=" + writeTempFile(t, content) + "\nssl.truststore.password=" + password
	}
	formatKeystore := func(content, storePassword, keyPassword string) string {
		return "\nssl.keystore.location=" + writeTempFile(t, content) + "\nssl.keystore.password=" + storePassword + "\nssl.key.password=" + keyPassword
	}
	validTruststore, validKeystore := formatTruststore(jksTruststore, storePassword), formatKeystore(jksKeystore, storePassword, keyPassword)
	for name, properties := range map[string]string{
		"JKS":                              validTruststore + validKeystore,
		"JKS truststore without password":  formatTruststore(jksTruststore, "") + validKeystore,
		"JKS key under the store password": validTruststore + formatKeystore(encodeJKS(t, storePassword, root, client, intermediate), storePassword, ""),
		"one JKS as both stores":           formatTruststore(jksKeystore, storePassword) + validKeystore,
		"PKCS12":                           "ssl.truststore.type=PKCS12\nssl.keystore.type=PKCS12" + formatTruststore(pkcs12Truststore, storePassword) + formatKeystore(pkcs12Keystore, storePassword, storePassword),
		"legacy PKCS12 with no type":       validTruststore + formatKeystore(encodePKCS12(pkcs12.LegacyRC2, client, intermediate.certificate), storePassword, ""),
		"PKCS12 with the root first":       validTruststore + formatKeystore(encodePKCS12(pkcs12.Modern, root, client.certificate, intermediate.certificate), storePassword, ""),
		"one PKCS12 as both stores":        formatTruststore(pkcs12Keystore, storePassword) + formatKeystore(pkcs12Keystore, storePassword, ""),
		"PBES2 key":                        validTruststore + formatKeystore(pbes2PEM+chainPEM, "", keyPassword),
		"PBE-SHA1-3DES key":                validTruststore + formatKeystore(chainPEM+tripleDESPEM, "", keyPassword),
		"inline encrypted key":             validTruststore + "\nssl.key.password=" + keyPassword + "\nssl.keystore.key=" + joinLines(tripleDESPEM) + "\nssl.keystore.certificate.chain=" + joinLines(chainPEM),
		"librdkafka with a legacy key":     validTruststore + "\nssl.key.password=" + keyPassword + "\nssl.key.location=" + writeTempFile(t, legacyPEM) + "\nssl.certificate.location=" + writeTempFile(t, chainPEM),
	} {
		t.Run(name, func(t *testing.T) {
			output := requireSuccess(t, c.buildInspectArgs("billing", writePropertiesFlag(t, "security.protocol=SSL", properties))...)
			assert.NotRegexp(t, "secret|Warning", output)
		})
	}
	for _, test := range []struct{ expected, properties string }{
		{"check ssl.truststore.password", formatTruststore(jksTruststore, "wrong-secret")},
		{"check ssl.truststore.password", formatTruststore(pkcs12Truststore, "wrong-secret")},
		{"JKS store is corrupt", formatTruststore(jksTruststore[:100], "")},
		{"JKS store is corrupt", formatTruststore(jksTruststore[:4], "")},
		{"unknown authority", formatTruststore(encodeJKS(t, "", client), "") + validKeystore},
		{"is not a JKS or PKCS12 store", formatTruststore("\xCE\xCE\xCE\xCE JCEKS", "")},
		{"check ssl.keystore.password", formatKeystore(jksKeystore, "wrong-secret", keyPassword)},
		{"check ssl.key.password", formatKeystore(jksKeystore, storePassword, "wrong-secret")},
		{"no private key", formatKeystore(jksTruststore, storePassword, "")},
		{"ssl.keystore.password must open", formatKeystore(pkcs12Keystore, "wrong-secret", "")},
		{"must have one key", formatKeystore(pkcs12Keystore[:200], storePassword, "")},
		{"no certificate for its key", formatKeystore(encodePKCS12(pkcs12.Modern, root), storePassword, "")},
		{"set ssl.key.password", formatKeystore(chainPEM+pbes2PEM, "", "")},
		{"check ssl.key.password", formatKeystore(chainPEM+pbes2PEM, "", "wrong-secret")},
		{"check ssl.key.password", formatKeystore(chainPEM+tripleDESPEM, "", "wrong-secret")},
		{"check ssl.key.password", formatKeystore(chainPEM+legacyPEM, "", "wrong-secret")},
	} {
		result := assertFailure(t, test.expected, c.buildInspectArgs("billing", writePropertiesFlag(t, "security.protocol=SSL", test.properties))...)
		assert.NotContains(t, result.stderr, "secret")
	}
}
