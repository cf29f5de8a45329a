import { ClipboardList } from "lucide-react";
import { t } from "../../lib/language";
import { useSection } from "../../shell/sections";
import { Notice } from "../../ui/Notice";
import { Empty, Loaded, Page, Panel } from "../../ui/page";
import { Snippet } from "../../ui/parts";
import { Exports, isEmpty, ReportView, useReport } from "./Report";

export function InventoryPage() {
  const route = "/reports/inventory";
  const none = (
    <Panel>
      <Empty icon={ClipboardList} title={t("Nothing has been observed yet", "还没有观测数据")}>
        {t(
          "Add machines as “observe only”, which changes nothing on them. After a week, this shows who used which cards, what pooling would have saved, and fair quotas.",
          "以“仅观测”方式添加机器，不会对其做任何改动。一周后，这里会显示谁用了哪些卡、池化能节省多少，以及建议的配额。",
        )}
      </Empty>
    </Panel>
  );
  return (
    <Page {...useSection()} actions={<Exports route={route} query={{}} />}>
      <Loaded of={useReport(route, {}, 600)}>
        {(report) =>
          isEmpty(report) ? (
            none
          ) : (
            <>
              {report.notes.length > 0 && <Notice tone="busy">{report.notes.join("\n")}</Notice>}
              <ReportView report={report} />
              {report.quotas_yaml && (
                <Panel title={t("The suggested quotas, ready to apply", "建议配额（可直接应用）")}>
                  <Snippet>{report.quotas_yaml}</Snippet>
                </Panel>
              )}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
