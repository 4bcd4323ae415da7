//go:build interop

package interop

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

//go:embed broker.properties
var commonProperties string

// The optimizing JIT compiler would compete with the tests for CPU.
var brokerJava = []string{"java", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-cp", javaClasspath}

// supervisorScript runs a command, reads a signal name from stdin, and sends it. If the tests crash, stdin closes and
// it sends KILL.
const supervisorScript = `exec 3<&0; "$@" & broker=$!
(read -r signal <&3; kill -"${signal:-KILL}" $broker) &
wait $broker`

// kafkaCluster is a cluster on loopback. Broker IDs start at 1, and the first broker is also the controller.
type kafkaCluster []*broker

type broker struct {
	address, directory string
	signals            io.WriteCloser // nil while it is stopped
	exited             chan struct{}
}

// startKafka starts a broker for each rack, which may be "" for none. extraProperties are lines that override the
// default broker properties. Close the cluster even after an error.
func startKafka(directory, extraProperties string, racks ...string) (cluster kafkaCluster, err error) {
	addresses, err := findFreeAddresses(len(racks) + 1)
	if err != nil {
		return nil, err
	}
	controller := addresses[len(racks)]
	for i, rack := range racks {
		b := &broker{address: addresses[i], directory: filepath.Join(directory, fmt.Sprint("broker-", i+1))}
		roles, listeners := "broker", "PLAINTEXT://"+b.address
		if i == 0 {
			roles, listeners = "broker,controller", listeners+",CONTROLLER://"+controller
		}
		own := fmt.Sprintf("node.id=%d\nprocess.roles=%s\nlisteners=%s\nadvertised.listeners=PLAINTEXT://%s\n"+
			"controller.quorum.voters=1@%s\nlog.dirs=%s\n", i+1, roles, listeners, b.address, controller, b.joinPath("data"))
		if rack != "" {
			own += "broker.rack=" + rack + "\n"
		}
		cluster = append(cluster, b)
		if err := b.formatStorage(commonProperties + own + extraProperties); err != nil {
			return cluster, err
		}
		if err := b.start(); err != nil {
			return cluster, err
		}
	}
	return cluster, nil
}

// startDedicatedKafka is startKafka for a cluster that is closed at the end of the test.
func startDedicatedKafka(t *testing.T, extraProperties string, racks ...string) kafkaCluster {
	cluster, err := startKafka(t.TempDir(), extraProperties, racks...)
	t.Cleanup(cluster.close)
	require.NoError(t, err)
	return cluster
}

// close kills the brokers. Their data is discarded, so no controlled shutdown is needed.
func (k kafkaCluster) close() {
	for _, b := range k {
		b.stop("KILL")
	}
}

func findFreeAddresses(count int) (addresses []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (b *broker) joinPath(name string) string { return filepath.Join(b.directory, name) }

func (b *broker) formatStorage(properties string) error {
	if err := errors.Join(os.Mkdir(b.directory, 0o700), os.WriteFile(b.joinPath("properties"), []byte(properties), 0o600)); err != nil {
		return err
	}
	tool := slices.Concat(brokerJava, []string{"kafka.tools.StorageTool", "format", "--cluster-id=kassign-interop-tests0", "--config", b.joinPath("properties")})
	if output, err := exec.Command(tool[0], tool[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("formatting a broker's storage: %w\n%s", err, output)
	}
	return nil
}

// start returns once the broker is ready.
func (b *broker) start() error {
	log, err := os.Create(b.joinPath("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command("sh", slices.Concat([]string{"-c", supervisorScript, "sh"}, brokerJava, []string{"kafka.Kafka", b.joinPath("properties")})...)
	process.Stdout, process.Stderr = log, log
	signals, err := process.StdinPipe()
	if err = errors.Join(err, process.Start()); err != nil {
		return err
	}
	exited := make(chan struct{})
	b.signals, b.exited = signals, exited
	go func() {
		defer close(exited)
		_ = process.Wait() // the log has the cause of a failure
	}()

	for deadline := time.After(2 * time.Minute); ; {
		written, err := os.ReadFile(log.Name())
		if err != nil || bytes.Contains(written, []byte("Kafka Server started")) {
			return err
		}
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		return fmt.Errorf("a broker did not start; its log ends:\n%s", written[max(len(written)-4000, 0):])
	}
}

// stop sends the broker a signal, and waits until it has exited.
func (b *broker) stop(signal string) {
	if b.signals != nil {
		_, _ = fmt.Fprintln(b.signals, signal) // it fails only if the broker has exited
		<-b.exited
		b.signals = nil
	}
}
