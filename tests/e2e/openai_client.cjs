// Uses a pool through OpenAI's own client, and prints what it saw as JSON.
// node openai_client.cjs GPUYARD, with OPENAI_BASE_URL, OPENAI_API_KEY and NODE_EXTRA_CA_CERTS set.
const {execFileSync} = require('node:child_process');
const OpenAI = require('openai');

const client = new OpenAI({maxRetries: 0});
const gpuyard = (...words) => execFileSync(process.argv[2], words, {encoding: 'utf8'});
const ask = {model: 'tiny', messages: [{role: 'user', content: 'hello'}], temperature: 0};

function killTheBusyReplica() {
  const {replicas} = JSON.parse(gpuyard('services', 'tiny', '--json'));
  const {job} = replicas.find(replica => replica.in_flight > 0);
  process.kill(Number(gpuyard('logs', job).match(/^pid (\d+)/m)[1]), 'SIGKILL');
}

async function read(stream, afterTenChunks = () => {}) {
  const seen = {text: '', ids: new Set(), ends: []};
  let chunks = 0;
  for await (const {id, choices: [choice], usage} of stream) {
    seen.text += choice?.text ?? choice?.delta?.content ?? '';
    seen.ids.add(id);
    if (choice?.finish_reason) seen.ends.push(choice.finish_reason);
    seen.usage = usage ?? seen.usage;
    if (++chunks === 10) afterTenChunks();
  }
  return {...seen, ids: seen.ids.size};
}

const refusal = call => call.then(() => null, error => [error.constructor.name, error.code]);

async function main() {
  const streamed = {stream: true, stream_options: {include_usage: true}};
  const seen = {models: []};
  for await (const model of client.models.list()) seen.models.push(model.id);
  seen.chat = await client.chat.completions.create({...ask, max_tokens: 64});
  seen.stream = await read(await client.chat.completions.create({...ask, ...streamed, max_tokens: 64}));
  seen.completion = await client.completions.create({model: 'tiny', prompt: 'abc', max_tokens: 8});
  seen.embeddings = await client.embeddings.create({model: 'tiny', input: ['ab', '你好']});
  seen.unknown = await refusal(client.chat.completions.create({...ask, model: 'none'}));
  seen.wrongKey = await refusal(new OpenAI({apiKey: 'sk-wrong'}).models.list());
  const tooLong = [{role: 'user', content: 'a'.repeat(20000)}];
  seen.tooLong = await refusal(client.chat.completions.create({...ask, messages: tooLong}));
  const long = {...ask, ...streamed, max_tokens: Number(process.env.LONG_ANSWER)};
  seen.cut = await read(await client.chat.completions.create(long), killTheBusyReplica);
  console.log(JSON.stringify(seen));
}

main();
