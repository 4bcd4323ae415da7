package connect

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"
)

// store is the content of a truststore or keystore. source is the flag or property that gave it.
type store struct {
	source string
	data   []byte
}

func readStore(source, path string) (store, error) {
	data, err := readFile(path)
	if err != nil {
		return store{}, fmt.Errorf("%s: %w", source, err)
	}
	s := store{source, data}
	if s.isJKS() || s.isPKCS12() {
		return s, nil
	}
	if text, err := decodeText(data, unicode.UTF8); err == nil && pemMarkerPattern.MatchString(text) {
		return store{source, []byte(text)}, nil
	}
	return store{}, fmt.Errorf("%s holds no PEM certificate or key, and is not a JKS or PKCS12 store; convert it with keytool -importkeystore", source)
}

func (s store) isJKS() bool { return bytes.HasPrefix(s.data, []byte{0xFE, 0xED, 0xFE, 0xED}) }

// isPKCS12 looks for an ASN.1 SEQUENCE with a long-form length, which no text starts with.
func (s store) isPKCS12() bool {
	return len(s.data) > 1 && s.data[0] == 0x30 && s.data[1]&0xF8 == 0x80
}

func (s store) decodeRoots(password string) (*x509.CertPool, error) {
	var certificates []*x509.Certificate
	var err error
	roots := x509.NewCertPool()
	switch {
	case s.isJKS():
		certificates, err = s.decodeJKSRoots(password)
	case s.isPKCS12():
		certificates, err = s.decodePKCS12Roots(password)
	case roots.AppendCertsFromPEM(s.data):
		return roots, nil
	default:
		return nil, errors.New("it holds no PEM certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check ssl.truststore.password", err)
	}
	if len(certificates) == 0 {
		return nil, errors.New("the store has no certificate")
	}
	for _, certificate := range certificates {
		roots.AddCert(certificate)
	}
	return roots, nil
}

// decodeKeyPairs decodes a keystore. chainPEM is used only if s is a PEM key.
func (s store) decodeKeyPairs(chainPEM []byte, storePassword, keyPassword string) ([]tls.Certificate, error) {
	switch {
	case s.isJKS():
		return s.decodeJKSKeyPairs(storePassword, keyPassword)
	case s.isPKCS12():
		return s.decodePKCS12KeyPair(cmp.Or(storePassword, keyPassword))
	}
	keyPEM, err := decryptPEMKey(s.data, keyPassword)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chainPEM, keyPEM)
	return []tls.Certificate{pair}, err
}

func (s store) decodePKCS12Roots(password string) ([]*x509.Certificate, error) {
	roots, err := pkcs12.DecodeTrustStore(s.data, password)
	if err != nil {
		// One file may be both the truststore and the keystore.
		if _, first, others, chainErr := pkcs12.DecodeChain(s.data, password); chainErr == nil {
			return append(others, first), nil
		}
	}
	return roots, err
}

func (s store) decodePKCS12KeyPair(password string) ([]tls.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(s.data, password)
	if err != nil {
		return nil, fmt.Errorf("%w; a PKCS12 keystore must have one key, and ssl.keystore.password must open both the store and the key", err)
	}
	// The store also holds trusted certificates, in any order, so follow the issuers from the key.
	unused, pair := append([]*x509.Certificate{first}, others...), tls.Certificate{PrivateKey: key}
	isNext := func(c *x509.Certificate) bool {
		signer, isSigner := key.(crypto.Signer)
		publicKey, isComparable := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return isSigner && isComparable && publicKey.Equal(signer.Public())
	}
	for i := slices.IndexFunc(unused, isNext); i >= 0; i = slices.IndexFunc(unused, isNext) {
		certificate := unused[i]
		pair.Certificate, unused = append(pair.Certificate, certificate.Raw), slices.DeleteFunc(unused, certificate.Equal)
		isNext = func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, certificate.RawIssuer) }
	}
	if pair.Certificate == nil {
		return nil, errors.New("the store has no certificate for its key")
	}
	return []tls.Certificate{pair}, nil
}

// encodeJKSPassword returns ISO-8859-1, because the library widens each byte to a Java char.
func encodeJKSPassword(password string) []byte {
	encoded, _ := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password)) // other characters fail as a wrong password
	return encoded
}

func (s store) loadJKS(password string) (keystore.KeyStore, error) {
	data, jks := s.data, keystore.New(keystore.WithOrderedAliases())
	if bodyLength := len(data) - sha1.Size; password == "" && bodyLength > 0 {
		// Without a password Java skips the integrity check. The library cannot, so replace
		// the trailing digest with that of the empty password. The salt is part of the format.
		digest := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), data[:bodyLength]))
		data = slices.Concat(data[:bodyLength], digest[:])
	}
	if err := jks.Load(bytes.NewReader(data), encodeJKSPassword(password)); err != nil {
		return jks, fmt.Errorf("the JKS store is corrupt or its password is incorrect (%w)", err)
	}
	return jks, nil
}

// decodeJKSRoots returns what Java trusts: each trusted entry, and the leaf of each key entry.
func (s store) decodeJKSRoots(password string) (roots []*x509.Certificate, err error) {
	jks, err := s.loadJKS(password)
	for _, alias := range jks.Aliases() {
		var der []byte
		if entry, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			der = entry.Certificate.Content
		} else if chain, _ := jks.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			der = chain[0].Content
		}
		// Like AppendCertsFromPEM, skip what crypto/x509 rejects: a JDK's cacerts has old roots.
		if root, err := x509.ParseCertificate(der); err == nil {
			roots = append(roots, root)
		}
	}
	return roots, err
}

// decodeJKSKeyPairs returns every key entry. crypto/tls picks one that the broker accepts.
func (s store) decodeJKSKeyPairs(storePassword, keyPassword string) (pairs []tls.Certificate, err error) {
	jks, err := s.loadJKS(storePassword)
	if err != nil {
		return nil, fmt.Errorf("%w; check ssl.keystore.password", err)
	}
	for _, alias := range jks.Aliases() {
		if !jks.IsPrivateKeyEntry(alias) {
			continue
		}
		var pair tls.Certificate
		entry, err := jks.GetPrivateKeyEntry(alias, encodeJKSPassword(keyPassword))
		if err == nil {
			pair.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		}
		if err != nil {
			return nil, fmt.Errorf("key %q: %w; check ssl.key.password", alias, err)
		}
		for _, certificate := range entry.CertificateChain {
			pair.Certificate = append(pair.Certificate, certificate.Content)
		}
		if pair.Certificate != nil {
			pairs = append(pairs, pair)
		}
	}
	if pairs == nil {
		return nil, errors.New("the store has no private key with a certificate")
	}
	return pairs, nil
}
