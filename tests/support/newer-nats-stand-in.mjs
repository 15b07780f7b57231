// A stand-in for nats-server 2.10 or later, which Debian 12 lacks: a proxy before a real, older server.
// It ends each full pull with "409 Batch Completed", and answers the third with "409 Leadership Change".
// Usage: node newer-nats-stand-in.mjs URL. It prints its own URL, and then each status that it adds.
import net from 'node:net';

const server = new URL(process.argv[2]);

// Calls `take` with the words, the payload and the whole text of each operation of the NATS protocol.
function readOperations(socket, take) {
  let text = '';
  socket.setEncoding('latin1').on('data', (more) => {
    text += more;
    for (let end; (end = text.indexOf('\r\n')) >= 0;) {
      const words = text.slice(0, end).trim().split(/ +/);
      const size = end + 2 + (/^H?(PUB|MSG)$/.test(words[0]) ? Number(words.at(-1)) + 2 : 0);
      if (text.length < size) return;
      take(words, text.slice(end + 2, size), text.slice(0, size));
      text = text.slice(size);
    }
  });
}

const proxy = net.createServer((client) => {
  const upstream = net.connect(Number(server.port), server.hostname);
  const subscriptions = new Map();
  let pull = { reply: '', left: 0 };
  let pulls = 0;

  function endPull(description) {
    const header = `NATS/1.0 409 ${description}\r\n\r\n`;
    const id = subscriptions.get(pull.reply) ?? subscriptions.get(pull.reply.replace(/[^.]+$/, '*'));
    console.log(description);
    client.write(`HMSG ${pull.reply} ${id} ${header.length} ${header.length}\r\n${header}\r\n`);
  }

  readOperations(client, (words, payload, whole) => {
    if (words[0] === 'SUB') subscriptions.set(words[1], words.at(-1));
    if (words[1]?.startsWith('$JS.API.CONSUMER.MSG.NEXT.')) {
      // The latest that the status of the last pull can come.
      if (pulls > 0 && pull.left === 0) endPull('Batch Completed');
      pull = { reply: words[2], left: JSON.parse(payload).batch };
      if (++pulls === 3) return endPull('Leadership Change');
    }
    upstream.write(whole, 'latin1');
  });
  readOperations(upstream, (words, _payload, whole) => {
    client.write(whole, 'latin1');
    // And the earliest.
    if (words[3]?.startsWith('$JS.ACK.') && --pull.left === 0 && pulls % 2 === 0) {
      endPull('Batch Completed');
      pull.left = -1;
    }
  });
  for (const [one, other] of [[client, upstream], [upstream, client]]) {
    one.setNoDelay().on('error', () => {}).on('close', () => other.destroy());
  }
});
proxy.listen(0, '127.0.0.1', () => console.log(`nats://127.0.0.1:${proxy.address().port}`));
