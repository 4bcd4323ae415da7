import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/**
 * Enables tiered storage for tests that roll no segment. The broker sends each look-up by timestamp
 * on a tiered topic through its remote reader pool, even if no segment is remote.
 */
public final class EmptyRemoteStorage implements RemoteStorageManager {
    private static RemoteStorageException newUnsupportedException() {
        return new RemoteStorageException("EmptyRemoteStorage stores no segments");
    }

    @Override
    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(RemoteLogSegmentMetadata segment, LogSegmentData data)
            throws RemoteStorageException {
        throw newUnsupportedException();
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start) throws RemoteStorageException {
        throw newUnsupportedException();
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int end) throws RemoteStorageException {
        throw newUnsupportedException();
    }

    @Override
    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        throw newUnsupportedException();
    }

    @Override
    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {}

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
