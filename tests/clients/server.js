// A real `donelog serve` over TLS on loopback, in front of a scratch store, for one test.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

import { Agent, fetch } from "undici";

import { Owner } from "./owner.js";

export class Server {
  static async start(t) {
    const server = new Server();
    t.after(async () => {
      await server.agent.destroy();
      await server.kill();
      await server.owner.agent.destroy();
      server.owner.run(["stop"]);
      rmSync(server.owner.home, { recursive: true });
    });
    await server.start();
    return server;
  }

  owner = new Owner(); // The server starts its process.
  certificate = join(this.owner.home, "cert.pem");
  key = join(this.owner.home, "key.pem");

  constructor() {
    const request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
    execFileSync("openssl", [...request, "-out", this.certificate, "-keyout", this.key], { stdio: "ignore" });
    this.agent = new Agent({ connect: { ca: readFileSync(this.certificate) } });
  }

  // After a kill, on the same port.
  async start() {
    const listen = `127.0.0.1:${this.url ? new URL(this.url).port : 0}`;
    const words = ["serve", "--listen", listen, "--tls-cert", this.certificate, "--tls-key", this.key];
    this.process = spawn("donelog", words, { env: this.owner.env, stdio: ["ignore", "pipe", "ignore"] });
    this.exited = once(this.process, "exit");
    this.url = String(await once(this.process.stdout, "data")).trim();
  }

  async kill() {
    this.process.kill("SIGKILL");
    await this.exited;
  }

  async ownerPid() {
    return (await (await this.owner.fetch("/v1/owner")).json()).pid;
  }

  token(name, flags) {
    return this.owner.run(["token", "create", name, ...flags.split(" ")]).trim();
  }

  fetch(token, target, init = {}) {
    const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
    return fetch(new URL(target, this.url), { ...init, headers, dispatcher: this.agent });
  }

  // The status and the text of the answer to a request such as "GET /v1/head".
  async ask(token, request, body, headers) {
    const [method, target] = request.split(" ");
    const response = await this.fetch(token, target, { method, headers, body: JSON.stringify(body) });
    return { status: response.status, text: await response.text(), headers: response.headers };
  }
}
