<?php

// A webhook receiver in PHP 8.1 or later, with its PDO SQLite extension.
//
//   WEBHOOK_PROFILE=rolchat WEBHOOK_SECRET=... php -S 127.0.0.1:8000 receiver.php
//
// During a rotation, also set WEBHOOK_OLD_SECRET. PHP keeps nothing between requests, so nonces and ids go
// in the file WEBHOOK_DATABASE (seen.db unless set). Keep that outside the web root.

declare(strict_types=1);

// Remembers nonces and ids. SqliteStore serves every process on one machine. For several machines, implement
// this on Redis (add is SET NX EX, put is SET EX, remove is a compare-and-DEL script).
interface Store
{
    public function get(string $key, int $now): ?string;
    public function add(string $key, string $value, int $seconds, int $now): bool;
    public function put(string $key, string $value, int $seconds, int $now): void;
    public function remove(string $key, string $value): void;
}

final class SqliteStore implements Store
{
    private ?PDO $db = null;

    public function __construct(private string $path)
    {
    }

    public function get(string $key, int $now): ?string
    {
        return $this->run('SELECT value FROM seen WHERE key = ? AND expires_at > ?', $key, $now)->fetchColumn() ?: null;
    }

    public function add(string $key, string $value, int $seconds, int $now): bool
    {
        $this->run('DELETE FROM seen WHERE expires_at <= ?', $now);
        return $this->run('INSERT OR IGNORE INTO seen VALUES (?, ?, ?)', $key, $value, $now + $seconds)->rowCount() === 1;
    }

    public function put(string $key, string $value, int $seconds, int $now): void
    {
        $this->run('REPLACE INTO seen VALUES (?, ?, ?)', $key, $value, $now + $seconds);
    }

    public function remove(string $key, string $value): void
    {
        $this->run('DELETE FROM seen WHERE key = ? AND value = ?', $key, $value);
    }

    private function run(string $sql, string|int ...$values): PDOStatement
    {
        if ($this->db === null) {
            $this->db = new PDO("sqlite:$this->path", options: [PDO::ATTR_TIMEOUT => 5]);
            $this->db->exec('CREATE TABLE IF NOT EXISTS seen (key TEXT PRIMARY KEY, value TEXT, expires_at INTEGER);
                CREATE INDEX IF NOT EXISTS seen_expiry ON seen (expires_at)');
        }
        $statement = $this->db->prepare($sql);
        $statement->execute($values);
        return $statement;
    }
}

final class Receiver
{
    private const TOLERANCE_SECONDS = 300;
    private const NONCE_SECONDS = 600;
    private const CLAIM_SECONDS = 60; // Must outlast your handler.
    private const HANDLED_SECONDS = 7 * 24 * 3600;

    private const PROFILES = [
        'standard' => ['timestamp' => 'webhook-timestamp', 'signature' => 'webhook-signature', 'prefix' => 'v1,', 'id' => 'webhook-id', 'standard' => true],
        'rolchat' => ['timestamp' => 'x-rolchat-timestamp', 'signature' => 'x-rolchat-signature', 'prefix' => 'sha256=', 'id' => 'x-rolchat-event-id', 'nonce' => 'x-rolchat-nonce'],
        'rolchat-automation' => ['timestamp' => 'x-rolchat-timestamp', 'signature' => 'x-rolchat-signature-v2', 'prefix' => 'sha256=', 'id' => 'x-rolchat-delivery-id', 'bare' => true],
        'telm' => ['timestamp' => 'x-telm-timestamp', 'signature' => 'x-telm-signature', 'prefix' => 'v1=', 'id' => 'x-telm-delivery'],
    ];

    // Skips every other escape in JSON, and matches one that is half of a surrogate pair.
    private const HALF_PAIR = '/\\\\(?:ud[89ab]..\\\\ud[c-f]..|[^u])(*SKIP)(*FAIL)|\\\\ud[89a-f][0-9a-f]{2}/i';

    private array $profile;
    private array $keys = [];

    public function __construct(string $profile, array $secrets, private Store $store)
    {
        $this->profile = (self::PROFILES[$profile] ?? throw new ValueError("there is no profile $profile"))
            + ['nonce' => null, 'standard' => false, 'bare' => false];
        foreach ($secrets as $secret) {
            $key = $this->profile['standard'] ? base64_decode(preg_replace('/^whsec_/', '', $secret), true) : $secret;
            $this->keys[] = (string) $key !== '' ? $key : throw new ValueError('a secret is empty or malformed');
        }
    }

    // Takes the raw body, and headers in any letter case. Returns [status, reason].
    public function handle(string $body, array $headers, callable $handler, int $now): array
    {
        $headers = array_change_key_case($headers);
        $header = fn (string $role): string => $headers[$this->profile[$role]] ?? '';

        // 1. Freshness.
        $timestamp = $header('timestamp');
        if (!preg_match('/\A[0-9]{1,12}\z/', $timestamp) || abs($now - (int) $timestamp) > self::TOLERANCE_SECONDS) {
            return [400, 'the timestamp is missing or not fresh'];
        }
        // 2. The signature, over the raw bytes.
        if (!$this->signed($body, $timestamp, $header('id'), $header('signature'))) {
            return [401, 'the signature does not match'];
        }
        try {
            // 3. The nonce.
            if ($this->profile['nonce']) {
                if ($header('nonce') === '') {
                    return [400, 'the nonce is missing'];
                }
                if (!$this->store->add('nonce:' . $header('nonce'), 'seen', self::NONCE_SECONDS, $now)) {
                    return [409, 'this is a replay'];
                }
            }
            // 4. Only now, the JSON.
            $webhook = $this->parse($body, $header('id'));
            if ($webhook === null) {
                return [400, 'the body or its id is malformed'];
            }
            // 5. Once for each id.
            return $this->handleOnce($webhook, $handler, $now);
        } catch (Exception $error) {
            error_log((string) $error);
            return [503, 'the store failed'];
        }
    }

    private function signed(string $body, string $timestamp, string $id, string $given): bool
    {
        $standard = $this->profile['standard'];
        foreach ($this->keys as $key) {
            $digest = hash_hmac('sha256', $standard ? "$id.$timestamp.$body" : "$timestamp.$body", $key, true);
            $expected = $this->profile['prefix'] . ($standard ? base64_encode($digest) : bin2hex($digest));
            foreach ($standard ? explode(' ', $given) : [$given] as $candidate) {
                if (hash_equals($expected, $candidate)) {
                    return true;
                }
            }
        }
        return false;
    }

    private function parse(string $body, string $headerId): ?array
    {
        // Half an emoji is valid JSON that PHP refuses, so it becomes U+FFFD.
        $json = json_decode(preg_replace(self::HALF_PAIR, "\u{FFFD}", $body), true, 1000, JSON_BIGINT_AS_STRING);
        if (json_last_error() !== JSON_ERROR_NONE) {
            return null;
        }
        if ($this->profile['bare']) {
            return $headerId === '' ? null : ['id' => $headerId, 'type' => null, 'data' => $json, 'body' => $body];
        }
        if (!str_starts_with(ltrim($body), '{')) {
            return null;
        }
        // Only the standard profile signs its id header. Elsewhere the body's id is the one that counts.
        $id = $this->profile['standard'] ? $headerId : $json['id'] ?? null;
        if (!is_string($id) || $id === '' || ($headerId !== '' && $headerId !== $id)) {
            return null;
        }
        return ['id' => $id, 'type' => $json['type'] ?? null, 'data' => $json['data'] ?? null, 'body' => $body];
    }

    private function handleOnce(array $webhook, callable $handler, int $now): array
    {
        $key = "id:{$webhook['id']}";
        $claim = bin2hex(random_bytes(12));
        if (!$this->store->add($key, $claim, self::CLAIM_SECONDS, $now)) {
            $handled = $this->store->get($key, $now) === 'handled';
            return $handled ? [200, 'already handled'] : [503, 'another copy is being handled'];
        }
        try {
            $handler($webhook);
        } catch (Throwable $error) {
            error_log((string) $error);
            $this->store->remove($key, $claim);
            return [500, 'the handler failed'];
        }
        $this->store->put($key, 'handled', self::HANDLED_SECONDS, $now);
        return [200, 'handled'];
    }
}

// Your work goes here. Keep it short, such as queueing a job, and throw to be sent it again.
function handle(array $webhook): void
{
    file_put_contents('php://stdout', "handled {$webhook['id']}\n");
}

if (PHP_SAPI !== 'cli') {
    // With display_errors on, PHP answers a fatal error with 200, and the sender would never retry.
    ini_set('display_errors', '0');

    $secrets = [(string) getenv('WEBHOOK_SECRET'), ...array_filter([getenv('WEBHOOK_OLD_SECRET')])];
    $store = new SqliteStore(getenv('WEBHOOK_DATABASE') ?: 'seen.db');
    $receiver = new Receiver(getenv('WEBHOOK_PROFILE') ?: 'standard', $secrets, $store);
    [$status, $reason] = $receiver->handle(file_get_contents('php://input'), getallheaders(), handle(...), time());
    http_response_code($status);
    header('Content-Type: text/plain');
    echo $reason;
}
