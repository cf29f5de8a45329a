import { NativeSelect } from "@mantine/core";
import type { Job } from "../../api/jobs";
import { t } from "../../lib/language";
import { useParameter } from "../../ui/filters";

/** Which attempt and which rank to look at. Unless one is chosen, it is the latest attempt. */
export function useMember(job: Job, ofAnyAttempt = true) {
  const [chosen, setAttempt] = useParameter("attempt");
  const [rank, setRank] = useParameter("rank", "0");
  const attempt = job.attempts[Number(chosen) - 1] ?? job.attempts.at(-1);
  const choosers = (
    <>
      {ofAnyAttempt && job.attempts.length > 1 && (
        <NativeSelect
          aria-label={t("Attempt", "第几次运行")}
          data={job.attempts.map(({ number }) => ({
            value: String(number),
            label: t(`Attempt ${number}`, `第 ${number} 次运行`),
          }))}
          value={attempt?.number}
          onChange={({ target }) => setAttempt(target.value)}
        />
      )}
      {job.nodes > 1 && (
        <NativeSelect
          aria-label={t("Node", "节点")}
          data={attempt?.placement.map(({ node }, i) => ({
            value: String(i),
            label: `${i} · ${node}`,
          }))}
          value={rank}
          onChange={({ target }) => setRank(target.value)}
        />
      )}
    </>
  );
  return { attempt: attempt?.number, rank: Number(rank), choosers };
}
