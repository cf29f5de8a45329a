#include "knowledge/records.h"

#include "codec/record.h"

namespace gpuyard::codec {

using namespace knowledge;

const Type& describe(Tag<DocumentRecord> /*unused*/) {
  using R = DocumentRecord;
  static const Record type(
      "KnowledgeDocument",
      {
          field<&R::id>("id", "of this version"),
          field<&R::name>("name"),
          field<&R::state>("state"),
          field<&R::note>("note", "why it failed, or what could not be read"),
          field<&R::bytes>("bytes"),
          field<&R::pages>("pages", "of a PDF"),
          field<&R::passages>("passages"),
          field<&R::vectors>("vectors", "the passages that have been embedded"),
          field<&R::added_by>("added_by"),
          field<&R::added_at>("added_at"),
      });
  return type;
}

const Type& describe(Tag<BaseRecord> /*unused*/) {
  using R = BaseRecord;
  static const Record type(
      "KnowledgeBase",
      {
          field<&R::name>("name"),
          field<&R::team>("team"),
          field<&R::embedding>("embedding"),
          field<&R::documents>("documents", "that are ready"),
          field<&R::reading>("reading"),
          field<&R::failed>("failed"),
          field<&R::passages>("passages"),
          field<&R::vectors>("vectors", "the passages that have been embedded"),
          field<&R::reading_trouble>("reading_trouble", "why its documents are not being read"),
          field<&R::trouble>("trouble", "what else is held up, such as embedding, and why"),
      });
  return type;
}

const Type& describe(Tag<Received> /*unused*/) {
  static const Record type("KnowledgeUpload", {field<&Received::bytes>("bytes", "so far")});
  return type;
}

const Type& describe(Tag<SearchRequest> /*unused*/) {
  static const Record type(
      "KnowledgeSearch",
      {
          field<&SearchRequest::query>("query").required(),
          field<&SearchRequest::limit>("limit", "up to 50; left out: the base's `passages`"),
      });
  return type;
}

const Type& describe(Tag<Citation> /*unused*/) {
  using R = Citation;
  static const Record type("Citation",
                           {
                               field<&R::index>("index", "from 1; an answer cites it as [1]"),
                               field<&R::knowledge>("knowledge"),
                               field<&R::team>("team"),
                               field<&R::document>("document"),
                               field<&R::page>("page", "of a PDF, from 1"),
                               field<&R::heading>("heading"),
                               field<&R::text>("text"),
                               field<&R::score>("score", "1 if it is first by both ways"),
                               field<&R::found_by>("found_by", "keywords, vectors or both"),
                           });
  return type;
}

const Type& describe(Tag<Found> /*unused*/) {
  static const Record type("KnowledgeFound",
                           {
                               field<&Found::passages>("passages", "the best first"),
                               field<&Found::warnings>("warnings", "why vectors were not used"),
                           });
  return type;
}

}  // namespace gpuyard::codec
