package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// buildTLSConfig returns nil for a connection without TLS.
func (c *connector) buildTLSConfig() (config *tls.Config, err error) {
	if !strings.HasSuffix(getSecurityProtocol(c.file), "SSL") && !c.TLS && c.CAFile+c.CertFile+c.KeyFile == "" {
		return nil, nil
	}
	config = &tls.Config{MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13}
	enabledVersions := cmp.Or(c.file.getValue("ssl.enabled.protocols"), "TLSv1.2,TLSv1.3")
	if !strings.Contains(enabledVersions, "TLSv1.2") {
		config.MinVersion = tls.VersionTLS13
	}
	if c.file.getValue("ssl.protocol") == "TLSv1.2" || !strings.Contains(enabledVersions, "TLSv1.3") {
		config.MaxVersion = tls.VersionTLS12
	}
	if config.MinVersion > config.MaxVersion {
		return nil, errors.New("ssl.enabled.protocols and ssl.protocol must allow TLSv1.2 or TLSv1.3")
	}
	if config.RootCAs, err = c.loadRoots(); err != nil {
		return nil, err
	}
	if config.Certificates, err = c.loadClientCertificates(); err != nil {
		return nil, err
	}
	// An empty value in Java, and "none" in librdkafka, disables only hostname verification.
	const algorithmKey = "ssl.endpoint.identification.algorithm"
	algorithm := c.file.getValue(algorithmKey)
	if _, isSet := c.file.values[algorithmKey]; isSet && (algorithm == "" || strings.EqualFold(algorithm, "none")) {
		config.InsecureSkipVerify, config.VerifyConnection = true, newChainVerifier(config.RootCAs)
	}
	const verificationKey = "enable.ssl.certificate.verification"
	if verification := strings.ToLower(c.file.getValue(verificationKey)); verification == "false" || verification == "f" || verification == "0" {
		config.InsecureSkipVerify, config.VerifyConnection = true, nil
		c.warnings = append(c.warnings, verificationKey+" is false, so the brokers are not authenticated")
	}
	return config, nil
}

// loadRoots returns nil, which selects the system's roots, if no truststore is configured.
func (c *connector) loadRoots() (*x509.CertPool, error) {
	truststore, err := c.findStore("--tls-ca", c.CAFile, "ssl.truststore.certificates", "ssl.truststore.location", "ssl.ca.pem", "ssl.ca.location")
	if path := getSystemProperty("javax.net.ssl.trustStore"); truststore.source == "" && err == nil && path != "" {
		truststore, err = readStore("javax.net.ssl.trustStore in KAFKA_OPTS: "+quoteIfPlain(path), path)
	}
	if truststore.source == "" || err != nil {
		return nil, err
	}
	c.file.getValue("ssl.truststore.type") // the content identifies the format
	roots, err := truststore.decodeRoots(cmp.Or(c.file.getValue("ssl.truststore.password"), getSystemProperty("javax.net.ssl.trustStorePassword")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", truststore.source, err)
	}
	return roots, nil
}

func (c *connector) loadClientCertificates() ([]tls.Certificate, error) {
	chain, chainErr := c.findStore("--tls-cert", c.CertFile, "ssl.keystore.certificate.chain", "ssl.keystore.location", "ssl.certificate.pem", "ssl.certificate.location")
	key, keyErr := c.findStore("--tls-key", c.KeyFile, "ssl.keystore.key", "ssl.keystore.location", "ssl.key.pem", "ssl.key.location")
	if err := cmp.Or(chainErr, keyErr); err != nil || chain.source+key.source == "" {
		return nil, err
	}
	if chain.source == "" || key.source == "" {
		return nil, fmt.Errorf("%s is not enough: mutual TLS needs both a certificate and its key", chain.source+key.source)
	}
	c.file.getValue("ssl.keystore.type") // the content identifies the format
	storePassword := c.file.getValue("ssl.keystore.password")
	certificates, err := key.decodeKeyPairs(chain.data, storePassword, cmp.Or(c.file.getValue("ssl.key.password"), storePassword))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key.source, err)
	}
	return certificates, nil
}

// newChainVerifier accepts a certificate that chains to roots, with any hostname.
func newChainVerifier(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

var pemMarkerPattern = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// findStore reads the flag's path, or else the first of keys that is set. A key that ends
// in ".location" names a file, and any other holds PEM text.
func (c *connector) findStore(flag, path string, keys ...string) (store, error) {
	if path != "" {
		return readStore(flag+": "+path, path)
	}
	for _, key := range keys {
		switch value := c.file.getValue(key); {
		case value == "", key == "ssl.ca.location" && value == "probe": // librdkafka's name for the system's roots
		case strings.HasSuffix(key, ".location"):
			return readStore(key+": "+quoteIfPlain(value), value)
		default:
			// Continuation lines were joined, but each PEM marker needs its own line.
			return store{key, []byte(pemMarkerPattern.ReplaceAllString(value, "\n$1\n"))}, nil
		}
	}
	return store{}, nil
}
